// Files and variables, the same on every system. Paths are UTF-8 on Windows, and bytes elsewhere.
#pragma once

#include <filesystem>
#include <memory>

#include "system/system.hpp"

extern "C" {
#include "system.h"
}

namespace choice {

namespace fs = std::filesystem;
using OpenFile = std::unique_ptr<FILE, int (*)(FILE *)>;

fs::path path_of(const std::string &path);
std::string folder_of(const std::string &path);
// PyTorch for ROCm has libhipblas.so.3 in the file libhipblas.so.
std::string without_version(const std::string &library);
bool is_file(const std::string &path);
bool exists(const std::string &path);
// 0 if there is no such file.
uint64_t size_of(const std::string &path);
std::vector<std::string> names_in(const std::string &folder);

OpenFile open_file(const std::string &path, const char *mode);
// Hands over the file piece by piece. Returns false if it cannot be opened.
bool read_pieces(const std::string &path, const std::function<void(const char *, size_t)> &take);
std::optional<std::string> read_file(const std::string &path);
bool write_file(const std::string &path, const std::string &data);

// Empty if it is not set.
std::string variable(const std::string &name);

// Sets variables for as long as it lives.
class Variables {
   public:
    explicit Variables(const std::map<std::string, std::string> &values);
    Variables(const Variables &) = delete;
    Variables &operator=(const Variables &) = delete;
    ~Variables();

   private:
    std::map<std::string, std::optional<std::string>> before;
};

}  // namespace choice
