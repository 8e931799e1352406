// What every file of the choice uses. Its data is JSON with the keys of the Python loader's _types.py.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" {
#include "../system.h"
}

namespace choice {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Text = std::string;
using Texts = std::vector<Text>;

// Its message is for the user.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Replaces each {name} of the pattern.
Text fill(const Text &pattern, const std::map<Text, Text> &values);
Text join(const Texts &parts, const Text &between);
Texts split(const Text &text, char separator);
bool starts_with(const Text &text, const Text &start);
bool ends_with(const Text &text, const Text &end);
// The numbers in a text such as "glibc 2.17", up to `most` of them.
std::vector<long> numbers_in(const Text &text, size_t most = 2);

// A key that is absent counts as null.
const Json &field(const Json &object, const Text &key);
// Empty unless the key holds a text.
Text text_of(const Json &object, const Text &key);
// As Python would judge it in a condition.
bool truthy(const Json &value);
bool holds(const Json &list, const Json &item);
// Null if it is not JSON, or is nested so deeply that copying it could overflow the stack.
Json parse_shallow(const Text &text);
// Exactly as Python's json.dumps(value, sort_keys=True), since a verdict's key is such a text.
Text dump(const Json &value);

// As zlib computes it.
uint32_t crc32(const char *data, size_t length, uint32_t crc = 0);

// Paths are UTF-8 on Windows, and bytes elsewhere.
fs::path path_of(const Text &path);
bool is_file(const Text &path);
Texts names_in(const Text &folder);
std::optional<Text> read_file(const Text &path);
bool write_file(const Text &path, const Text &data);
// Empty if it is not set.
Text variable(const Text &name);

}  // namespace choice
