#include "test/selftest_data.hpp"

#include <boost/crc.hpp>
#include <cstring>

#include "system/files.hpp"

namespace choice {

namespace {

bool ends_with_its_crc(const std::string &bytes) {
    uint32_t stored = 0;
    if (bytes.size() <= sizeof stored) return false;
    const size_t length = bytes.size() - sizeof stored;
    memcpy(&stored, bytes.data() + length, sizeof stored);
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), length);
    return crc.checksum() == stored;
}

}  // namespace

void from_json(const Json &json, SelftestData::Type &type) {
    require(json, "name", type.name);
    require(json, "block_bytes", type.block_bytes);
    require(json, "blocks", type.blocks);
    require(json, "header", type.header);
    require(json, "pool", type.pool);
    require(json, "logits", type.logits);
    require(json, "threshold", type.threshold);
    require(json, "gpu_threshold", type.gpu_threshold);
}

SelftestData::SelftestData(const std::string &path) : bytes(read_file(path).value_or("")) {
    if (!ends_with_its_crc(bytes)) throw Error(path + " is missing or damaged");
    start = bytes.find('\n') + 1;
    const Json plan = parse(bytes.substr(0, start));
    require(plan, "types", types);
    require(plan, "batches", batches);
    require(plan, "gpu_batches", gpu_batches);
    require(plan, "gpu_types", common_types);
    require(plan, "order", order);
}

// The weights are a few quantised blocks, in a fixed random order.
std::string SelftestData::model(const Type &type) const {
    const std::string pool = at(type.pool);
    const size_t blocks_in_pool = pool.size() / type.block_bytes;
    std::string file = at(type.header);
    for (const unsigned char number : at(order).substr(0, type.blocks)) {
        file.append(pool, number % blocks_in_pool * type.block_bytes, type.block_bytes);
    }
    return file;
}

}  // namespace choice
