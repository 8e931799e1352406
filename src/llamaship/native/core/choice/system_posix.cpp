#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>

#include "system.hpp"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#define st_mtim st_mtimespec
#endif

namespace choice {

std::optional<Text> find_variable(const Text &name) {
    const char *value = getenv(name.c_str());
    return value ? std::optional<Text>(value) : std::nullopt;
}

void set_variable(const Text &name, const std::optional<Text> &value) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

Texts environment() {
    Texts found;
    for (char **entry = environ; entry && *entry; entry++) found.push_back(*entry);
    return found;
}

// The file behind libcudart.so.11.0 is libcudart.so.11.8.89.
Text loaded_library(const Text &name) {
    Text stem = ends_with(name, ".0") ? name.substr(0, name.size() - 2) : name;
    for (auto &line : split(read_file("/proc/self/maps").value_or(""), '\n')) {
        Text file = line.substr(line.rfind('/') + 1);
        if (file == stem || starts_with(file, stem + ".")) return line.substr(line.find('/'));
    }
    return "";
}

Text kernel_release() {
    utsname system;
    return uname(&system) == 0 ? Text(system.release) + " " + system.version : "";
}

long process_id() { return getpid(); }
void sleep_for(int milliseconds) { poll(nullptr, 0, milliseconds); }
bool try_lock(FILE *file) { return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

int64_t modified(const Text &path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 ? status.st_mtim.tv_sec * int64_t{1000000000} + status.st_mtim.tv_nsec : 0;
}

Text describe_exit(int64_t status) {
    return status < 0 ? strsignal(static_cast<int>(-status)) : "exit status " + std::to_string(status);
}

namespace {

// A socket, since writing to a pipe whose reader has died would kill the caller's program.
struct Stream {
    int ours = -1, theirs = -1;

    Stream() {
        int ends[2];
#ifdef __APPLE__
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) throw Error(strerror(errno));
        for (int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
#else
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw Error(strerror(errno));
#endif
        ours = ends[0];
        // Clear of the standard streams, which a daemon may have closed.
        theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);
        close(ends[1]);
        fcntl(ours, F_SETFL, O_NONBLOCK);
    }
    Stream(const Stream &) = delete;
    ~Stream() {
        shut(ours);
        shut(theirs);
    }
    static void shut(int &end) {
        if (end >= 0) close(end);
        end = -1;
    }
};

pid_t spawn(const Text &program, const Texts &variables, Stream (&streams)[3]) {
    // npm and NuGet do not keep a file's mode.
    if (access(program.c_str(), X_OK) != 0) chmod(program.c_str(), 0755);
    if (access(program.c_str(), X_OK) != 0) throw Error(program + ": " + strerror(errno));
    std::vector<char *> entries;
    for (auto &entry : variables) entries.push_back(const_cast<char *>(entry.c_str()));
    entries.push_back(nullptr);
    char *arguments[] = {const_cast<char *>(program.c_str()), nullptr};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) posix_spawn_file_actions_adddup2(&actions, streams[i].theirs, i);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    int error = posix_spawn(&child, program.c_str(), &actions, &attributes, arguments, entries.data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error) throw Error(program + ": " + strerror(error));
    for (auto &stream : streams) Stream::shut(stream.theirs);
    return child;
}

// Whether the child has ended. A program that ignores SIGCHLD is never told its status.
bool reap(pid_t child, Finished &finished) {
    int status = 0;
    pid_t ended = waitpid(child, &status, WNOHANG);
    finished.status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    return ended == child || (ended < 0 && errno == ECHILD);
}

}  // namespace

Finished run_program(const Text &program, const Texts &variables, const Text &input, double seconds, const Meanwhile &meanwhile) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    Stream streams[3];
    pid_t child = spawn(program, variables, streams);
    Finished finished;
    Text *received[] = {nullptr, &finished.output, &finished.errors};
    size_t sent = 0;
    while (Clock::now() < deadline) {
        meanwhile();
        bool silent = streams[1].ours < 0 && streams[2].ours < 0;
        if (silent && reap(child, finished)) return finished;
        pollfd waiting[] = {{streams[0].ours, POLLOUT, 0}, {streams[1].ours, POLLIN, 0}, {streams[2].ours, POLLIN, 0}};
        poll(waiting, 3, silent ? 1 : 100);
        if (waiting[0].revents) {
            ssize_t length = send(streams[0].ours, input.data() + sent, input.size() - sent, MSG_NOSIGNAL);
            sent += length > 0 ? length : 0;
            if (sent == input.size() || (length < 0 && errno != EAGAIN && errno != EINTR)) Stream::shut(streams[0].ours);
        }
        for (int i : {1, 2}) {
            if (!waiting[i].revents) continue;
            char chunk[16384];
            ssize_t length = read(streams[i].ours, chunk, sizeof chunk);
            if (length > 0) received[i]->append(chunk, length);
            if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR)) Stream::shut(streams[i].ours);
        }
    }
    kill(child, SIGKILL);
    // Stuck inside a driver, a process cannot even be killed.
    for (int tries = 0; tries < 200 && !reap(child, finished); tries++) sleep_for(10);
    finished.timed_out = true;
    return finished;
}

}  // namespace choice
