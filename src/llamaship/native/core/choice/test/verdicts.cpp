#include "test/verdicts.hpp"

#include <boost/hash2/xxhash.hpp>

#include "find/settings.hpp"

namespace choice {

namespace {

const char SPARE_FOLDER[] = SHIP_RELEASE "-selftest";

// The first is for a container whose user has no home that can be written, so its verdicts are newer.
std::vector<std::string> verdict_folders() {
    std::vector<std::string> folders;
    for (const std::string &folder : {private_folder(SPARE_FOLDER, false), cache_folder("selftest")}) {
        if (!folder.empty()) folders.push_back(folder);
    }
    return folders;
}

std::string checksum_of_text(const std::string &text) {
    boost::hash2::xxhash_64 hash;
    hash.update(text.data(), text.size());
    return hexadecimal(hash.result());
}

std::string checksum_of_file(const std::string &path) {
    boost::hash2::xxhash_64 hash;
    read_pieces(path, [&](const char *piece, size_t length) { hash.update(piece, length); });
    return hexadecimal(hash.result());
}

// It stands for a file's contents for as long as the file is not touched, so that none must be read.
std::string stamp_of(const std::string &path) {
    return std::to_string(size_of(path)) + " " + std::to_string(modified(path));
}

}  // namespace

struct Memory::Record {
    Verdict verdict;
    // Both are by each tested file's name in the tree.
    std::map<std::string, std::string> stamps;
    std::map<std::string, std::string> checksums;
};

Memory::Memory(const Installation &installation, const std::string &variant, std::string key)
    : installation(installation), key(std::move(key)), file(variant + "-" + checksum_of_text(this->key) + ".json") {}

std::vector<Memory::Record> Memory::records() const {
    std::vector<Record> found;
    for (const std::string &folder : verdict_folders()) {
        const Json json = parse(read_file(folder + "/" + file).value_or(""));
        if (!has(json, "key") || json["key"] != key) continue;
        Record record;
        try {
            require(json, "problem", record.verdict.problem);
            require(json, "types", record.verdict.types);
            require(json, "stamps", record.stamps);
            require(json, "checksums", record.checksums);
        } catch (const Misshapen &) {
            continue;
        }
        if (!record.verdict.problem.empty()) record.verdict.kind = Verdict::Kind::wrong;
        found.push_back(record);
    }
    return found;
}

void Memory::store(const Record &record) const {
    const std::string folder = writable_cache("selftest");
    if (folder.empty()) return;
    const Json json = {
        {"format_version", 1},           {"key", key},
        {"stamps", record.stamps},       {"problem", record.verdict.problem},
        {"checksums", record.checksums}, {"types", record.verdict.types},
    };
    const std::string path = folder + "/" + file;
    const std::string fresh = path + "." + std::to_string(process_id());
    std::error_code ignored;
    if (write_file(fresh, dump(json))) fs::rename(path_of(fresh), path_of(path), ignored);
}

bool Memory::has_failure() const {
    const std::vector<Record> found = records();
    return !found.empty() && !found[0].verdict.problem.empty();
}

std::optional<Verdict> Memory::recall() const {
    for (Record &record : records()) {
        bool is_touched = false;
        bool is_changed = false;
        for (auto &[name, stamp] : record.stamps) {
            const std::string path = installation.path(name);
            const std::string now = stamp_of(path);
            if (is_changed || now == stamp) continue;
            stamp = now;
            is_touched = true;
            is_changed = checksum_of_file(path) != value_in(record.checksums, name);
        }
        if (is_changed) continue;
        // A copy, or a layer of an image, has other times.
        if (is_touched) store(record);
        return record.verdict;
    }
    return std::nullopt;
}

Verdict Memory::find_out(const std::vector<std::string> &tested_files, const std::function<Verdict()> &test) const {
    Record record;
    for (const std::string &name : tested_files) {
        record.stamps[name] = stamp_of(installation.path(name));
        record.checksums[name] = checksum_of_file(installation.path(name));
    }
    record.verdict = test();
    if (record.verdict.kind != Verdict::Kind::inconclusive) store(record);
    return record.verdict;
}

OpenFile Memory::open_lock() const {
    const std::string folder = writable_cache("selftest");
    return open_file(folder.empty() ? "" : folder + "/" + file + ".lock", "ab");
}

int forget_verdicts() {
    int forgotten = 0;
    for (const std::string &folder : verdict_folders()) {
        for (const std::string &name : names_in(folder)) {
            std::error_code error;
            fs::remove(path_of(folder + "/" + name), error);
            if (error) throw Error("cannot remove " + folder + "/" + name + ": " + error.message());
            if (ends_with(name, ".json")) forgotten++;
        }
    }
    return forgotten;
}

}  // namespace choice
