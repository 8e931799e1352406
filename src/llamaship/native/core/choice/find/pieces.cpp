#include "find/pieces.hpp"

#include <boost/hash2/sha2.hpp>

#include "find/settings.hpp"
#include "system/files.hpp"

namespace choice {

namespace {

std::vector<std::string> pieces_of(const Module &module) {
    std::vector<std::string> folders = packages_beside(module.folder.libraries);
    folders.push_back(module.folder.libraries);
    const std::string start = "/" + path_of(module.file).filename().u8string() + ".piece";
    std::vector<std::string> pieces;
    while (true) {
        const std::string name = start + std::to_string(pieces.size() + 1);
        auto has_it = [&](const std::string &folder) { return is_file(folder + name); };
        const auto folder = std::find_if(folders.begin(), folders.end(), has_it);
        if (folder == folders.end()) return pieces;
        pieces.push_back(*folder + name);
    }
}

// Returns the SHA-256 of what it wrote, or nothing if it could not.
std::string join_files(const std::vector<std::string> &pieces, const std::string &path) {
    const OpenFile file = open_file(path, "wb");
    if (!file) return "";
    boost::hash2::sha2_256 hash;
    bool is_written = true;
    for (const std::string &piece : pieces) {
        read_pieces(piece, [&](const char *data, size_t length) {
            hash.update(data, length);
            is_written = is_written && fwrite(data, 1, length, file.get()) == length;
        });
    }
    return is_written && fflush(file.get()) == 0 ? to_string(hash.result()) : "";
}

}  // namespace

std::vector<std::string> packages_beside(const std::string &folder) {
    // pnpm links each package into the folder of those that need it.
    std::error_code ignored;
    const fs::path own = fs::canonical(path_of(folder), ignored);
    // Anywhere else, a folder of such a name may be anyone's.
    if (own.parent_path().filename() != "node_modules") return {};
    std::vector<std::string> found;
    for (const std::string &name : names_in(own.parent_path().u8string())) {
        if (!starts_with(name, own.filename().u8string() + "-")) continue;
        found.push_back((own.parent_path() / path_of(name)).u8string());
    }
    return found;
}

bool is_in_pieces(const Component &component, const std::string &name) {
    const std::string path = component.folder.path(name);
    return !is_file(path) && is_file(path + ".piece1");
}

std::string whole_module(const Module &module) {
    if (!is_in_pieces(module, module.file)) return module.path();
    const std::string folder = writable_cache("modules");
    if (folder.empty()) throw Error("its pieces cannot be joined, as no cache can be written; set XDG_CACHE_HOME");
    const std::string sha256 = value_in(module.files, module.file);
    const std::string name = sha256.substr(0, 16) + "-" + path_of(module.file).filename().u8string();
    std::string path = folder + "/" + name;

    const std::vector<std::string> pieces = pieces_of(module);
    uint64_t size = 0;
    for (const std::string &piece : pieces) size += size_of(piece);
    if (size_of(path) == size) return path;

    const std::string fresh = path + "." + std::to_string(process_id());
    const std::string written = join_files(pieces, fresh);
    // If another process has been quicker, its file is in use and stays.
    std::error_code ignored;
    if (written == sha256 && size_of(path) != size) fs::rename(path_of(fresh), path_of(path), ignored);
    fs::remove(path_of(fresh), ignored);
    if (written.empty()) throw Error("its pieces cannot be joined, as " + fresh + " cannot be written");
    if (written == sha256) return path;
    throw Error("a piece of " + module.path() + " is missing or damaged. Install each of its packages again");
}

}  // namespace choice
