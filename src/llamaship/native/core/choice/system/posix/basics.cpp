#include <poll.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "system/files.hpp"

namespace choice {

std::optional<std::string> find_variable(const std::string &name) {
    const char *value = getenv(name.c_str());
    if (!value) return std::nullopt;
    return value;
}

void set_variable(const std::string &name, const std::optional<std::string> &value) {
    if (value) {
        setenv(name.c_str(), value->c_str(), 1);
    } else {
        unsetenv(name.c_str());
    }
}

std::string kernel_release() {
    utsname system = {};
    return uname(&system) == 0 ? std::string(system.release) + " " + system.version : "";
}

std::string private_folder(const std::string &name, bool may_create) {
    const std::string base = variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR");
    if (!is_absolute(base.c_str())) return "";
    const std::string folder = base + "/" + name + "-" + std::to_string(geteuid());
    if (may_create) mkdir(folder.c_str(), 0700);
    // Anyone can make a folder of that name.
    struct stat status = {};
    const bool is_ours = lstat(folder.c_str(), &status) == 0 && status.st_uid == geteuid();
    return is_ours && status.st_mode == (S_IFDIR | 0700) ? folder : "";
}

bool is_writable(const std::string &folder) { return access(folder.c_str(), W_OK) == 0; }

bool try_lock(FILE *file) { return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

// Closing the file is not enough, since a forked child may have it too.
void unlock(FILE *file) { flock(fileno(file), LOCK_UN); }

long process_id() { return getpid(); }

void sleep_for(int milliseconds) { poll(nullptr, 0, milliseconds); }

void after_fork(void (*reset)()) { pthread_atfork(nullptr, nullptr, reset); }

}  // namespace choice
