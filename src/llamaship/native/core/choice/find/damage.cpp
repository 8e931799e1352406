#include "find/damage.hpp"

#include <boost/hash2/sha2.hpp>

#include "find/pieces.hpp"
#include "system/files.hpp"

namespace choice {

namespace {

bool has_hash(const std::string &path, const std::string &sha256) {
    boost::hash2::sha2_256 hash;
    const bool is_there = read_pieces(path, [&](const char *piece, size_t length) { hash.update(piece, length); });
    return is_there && to_string(hash.result()) == sha256;
}

}  // namespace

std::vector<std::string> damaged_files(const Installation &installation) {
    std::vector<std::string> damaged;
    for (const Component *component : installation.components()) {
        for (const auto &[name, sha256] : component->files) {
            // An application may leave out headers, licences and the files for build systems.
            const std::string folder = name.substr(0, name.rfind('/'));
            if (folder != "lib" && folder != "share") continue;
            // They are checked as they are joined.
            if (is_in_pieces(*component, name)) continue;
            const std::string path = component->folder.path(name);
            if (!has_hash(path, sha256)) damaged.push_back(path);
        }
    }
    return damaged;
}

std::string describe_damage(const std::vector<std::string> &paths) {
    const size_t most_named = 5;
    std::vector<std::string> first = paths;
    first.resize(std::min(paths.size(), most_named));
    std::string files = join(first, ", ");
    if (paths.size() > most_named) files += " and " + std::to_string(paths.size() - most_named) + " more";
    return "these files are damaged, missing or not as released: " + files +
           ". Reinstall the runtime, or fetch it again.";
}

std::string with_damage(const Installation &installation, const std::string &message) {
    const std::vector<std::string> damaged = damaged_files(installation);
    return damaged.empty() ? message : describe_damage(damaged) + " That may be why: " + message;
}

}  // namespace choice
