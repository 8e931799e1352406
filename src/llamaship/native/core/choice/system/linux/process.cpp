#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "system/files.hpp"

namespace choice {

namespace {

std::vector<std::string> loaded_files() {
    std::vector<std::string> files;
    auto note = [](dl_phdr_info *library, size_t, void *list) {
        if (library->dlpi_name) static_cast<std::vector<std::string> *>(list)->emplace_back(library->dlpi_name);
        return 0;
    };
    dl_iterate_phdr(note, &files);
    return files;
}

// The file whose function of that name the program, and each library that it opens, would call.
std::string global_owner(const char *function) {
    void *program = dlopen(nullptr, RTLD_NOW);
    const void *address = dlsym(program, function);
    dlclose(program);
    const char *file = address ? library_of(address) : nullptr;
    return file ? file : "";
}

}  // namespace

std::vector<std::string> environment() {
    std::vector<std::string> entries;
    for (char **entry = environ; entry && *entry; entry++) entries.emplace_back(*entry);
    return entries;
}

std::string own_libc() {
#ifdef __GLIBC__
    char version[64] = "";
    confstr(_CS_GNU_LIBC_VERSION, version, sizeof version);
    return version;
#else
    return "musl";
#endif
}

std::string sysctl_value(const std::string &) { return ""; }

std::optional<int> program_sdk() { return std::nullopt; }

std::vector<std::string> library_path() { return split(variable("LD_LIBRARY_PATH"), ':'); }

std::string loaded_library(const std::string &name) {
    // The file behind libcudart.so.11.0 is libcudart.so.11.8.89.
    const std::string stem = ends_with(name, ".0") ? name.substr(0, name.size() - 2) : name;
    for (const std::string &path : loaded_files()) {
        const std::string file = path.substr(path.rfind('/') + 1);
        if (file == stem || starts_with(file, stem + ".")) return path;
        if (file == without_version(name) && soname_of(path) == name) return path;
    }
    return "";
}

std::string soname_of(const std::string &path) {
    const OpenFile file = open_file(path, "rb");
    auto read_at = [&](uint64_t offset, auto &value) {
        return fseek(file.get(), static_cast<long>(offset), SEEK_SET) == 0 &&
               fread(&value, sizeof value, 1, file.get()) == 1;
    };
    Elf64_Ehdr header = {};
    if (!file || !read_at(0, header) || header.e_ident[EI_CLASS] != ELFCLASS64) return "";
    Elf64_Shdr dynamic = {};
    for (size_t index = 0; index < header.e_shnum && dynamic.sh_type != SHT_DYNAMIC; index++) {
        if (!read_at(header.e_shoff + index * sizeof dynamic, dynamic)) return "";
    }
    Elf64_Shdr strings = {};
    if (dynamic.sh_type != SHT_DYNAMIC || !read_at(header.e_shoff + dynamic.sh_link * sizeof strings, strings))
        return "";
    Elf64_Dyn entry = {};
    for (uint64_t at = dynamic.sh_offset; read_at(at, entry) && entry.d_tag != DT_NULL; at += sizeof entry) {
        char name[64] = "";
        if (entry.d_tag == DT_SONAME && read_at(strings.sh_offset + entry.d_un.d_val, name)) {
            return {name, strnlen(name, sizeof name)};
        }
    }
    return "";
}

void *open_module_file(const std::string &path, bool is_lasting) {
    int mode = RTLD_NOW | RTLD_LOCAL;
    if (is_lasting) mode |= RTLD_NODELETE;
#ifdef RTLD_DEEPBIND
    // It also bypasses a replaced malloc, so it is used only where it is needed. musl has no such mode.
    const std::string owner = global_owner("ggml_init");
    if (!owner.empty() && !ends_with(owner, SHIP_BASE "-ggml-base.so")) mode |= RTLD_DEEPBIND;
#endif
    return dlopen(path.c_str(), mode);
}

std::string user_caches() { return variable("HOME").empty() ? "" : variable("HOME") + "/.cache"; }

int64_t modified(const std::string &path) {
    struct stat status = {};
    stat(path.c_str(), &status);
    return status.st_mtim.tv_sec * int64_t{1000000000} + status.st_mtim.tv_nsec;
}

// This process's own dynamic linker starts a program where the usual one is missing or refuses, as on
// NixOS; where no /proc tells the program its folder; and where the file cannot be given its mode.
std::vector<std::vector<std::string>> ways_to_start(const std::string &program) {
    std::vector<std::string> folders = library_path();
    // What this process has found of the system, the program is to find too.
    for (const char *name : {"libc.so.6", "libgcc_s.so.1"}) {
        const std::string file = loaded_library(name);
        if (!file.empty()) folders.push_back(folder_of(file));
    }
    const std::string linker = global_owner("__tls_get_addr");
    if (!is_absolute(linker.c_str())) return {{program}};
    return {{program}, {linker, "--library-path", join(folders, ":"), program}};
}

}  // namespace choice
