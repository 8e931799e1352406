#include "system/files.hpp"

#include "ggml.h"

namespace choice {

fs::path path_of(const std::string &path) {
    // Where paths are bytes, nothing is converted.
    return fs::u8path(path);
}

std::string folder_of(const std::string &path) { return path_of(path).parent_path().u8string(); }

std::string without_version(const std::string &library) {
    const size_t suffix = library.find(".so.");
    return suffix == std::string::npos ? library : library.substr(0, suffix) + ".so";
}

bool is_file(const std::string &path) {
    uint64_t size = 0;
    bool is_regular = false;
    return ::file_size(path.c_str(), &size, &is_regular) == 0 && is_regular;
}

bool exists(const std::string &path) {
    std::error_code ignored;
    return fs::exists(path_of(path), ignored);
}

uint64_t size_of(const std::string &path) {
    uint64_t size = 0;
    bool is_regular = false;
    return ::file_size(path.c_str(), &size, &is_regular) == 0 ? size : 0;
}

std::vector<std::string> names_in(const std::string &folder) {
    std::vector<std::string> names;
    std::error_code error;
    fs::directory_iterator entry(path_of(folder), error);
    for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
        names.push_back(entry->path().filename().u8string());
    }
    std::sort(names.begin(), names.end());
    return names;
}

OpenFile open_file(const std::string &path, const char *mode) { return {ggml_fopen(path.c_str(), mode), fclose}; }

bool read_pieces(const std::string &path, const std::function<void(const char *, size_t)> &take) {
    const OpenFile file = open_file(path, "rb");
    if (!file) return false;
    char piece[16384];
    size_t length = sizeof piece;
    while (length == sizeof piece) {
        length = fread(piece, 1, sizeof piece, file.get());
        take(piece, length);
    }
    return true;
}

std::optional<std::string> read_file(const std::string &path) {
    std::string data;
    if (!read_pieces(path, [&](const char *piece, size_t length) { data.append(piece, length); })) return std::nullopt;
    return data;
}

bool write_file(const std::string &path, const std::string &data) {
    OpenFile file = open_file(path, "wb");
    if (!file || fwrite(data.data(), 1, data.size(), file.get()) != data.size()) return false;
    return fclose(file.release()) == 0;
}

std::string variable(const std::string &name) { return find_variable(name).value_or(""); }

Variables::Variables(const std::map<std::string, std::string> &values) {
    for (const auto &[name, value] : values) {
        before[name] = find_variable(name);
        set_variable(name, value);
    }
}

Variables::~Variables() {
    for (const auto &[name, value] : before) set_variable(name, value);
}

}  // namespace choice
