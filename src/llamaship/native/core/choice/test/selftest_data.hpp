// The self-test's tiny models and their right logits. llamaship/smoke/canaries/selftest_data.py writes
// the file, and describes it.
#pragma once

#include "records/json.hpp"

namespace choice {

class SelftestData {
   public:
    // An offset and a length.
    using Place = std::pair<size_t, size_t>;

    struct Type {
        std::string name;
        size_t block_bytes = 0;
        size_t blocks = 0;
        Place header;
        Place pool;
        Place logits;
        double threshold = 0;
        double gpu_threshold = 0;
    };

    // Throws an Error if the file is damaged, which would be taken for a module's fault.
    explicit SelftestData(const std::string &path);

    std::string at(Place place) const { return bytes.substr(start + place.first, place.second); }
    // A whole GGUF file.
    std::string model(const Type &type) const;

    std::vector<Type> types;
    std::vector<std::vector<int32_t>> batches;
    // A GPU gets these too.
    std::vector<std::vector<int32_t>> gpu_batches;
    // Those that a GPU must compute by itself, and get right, to be used at all.
    std::vector<std::string> common_types;

   private:
    std::string bytes;
    size_t start = 0;
    Place order;
};

void from_json(const Json &json, SelftestData::Type &type);

}  // namespace choice
