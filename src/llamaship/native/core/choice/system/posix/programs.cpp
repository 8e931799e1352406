#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>

#include "system/system.hpp"

namespace choice {

namespace {

void shut(int &end) {
    if (end >= 0) close(end);
    end = -1;
}

bool may_try_again() { return errno == EAGAIN || errno == EINTR; }

// A socket, since writing to a pipe whose reader has died would kill the caller's program.
struct Stream {
    int ours = -1;
    int theirs = -1;

    Stream() {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) throw std::system_error(errno, std::generic_category());
        ours = ends[0];
        fcntl(ours, F_SETFD, FD_CLOEXEC);
        fcntl(ours, F_SETFL, O_NONBLOCK);
        // Clear of the standard streams, which a daemon may have closed.
        theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);
        close(ends[1]);
    }
    Stream(const Stream &) = delete;
    Stream &operator=(const Stream &) = delete;
    ~Stream() {
        shut(ours);
        shut(theirs);
    }

    // Takes from the text what it has sent.
    void give(std::string_view &text) {
        if (ours < 0) return;
        const ssize_t length = send(ours, text.data(), text.size(), MSG_NOSIGNAL);
        if (length > 0) text.remove_prefix(length);
        if (!text.empty() && (length >= 0 || may_try_again())) return;
        // A forked child may have our end too, and would keep it open.
        shutdown(ours, SHUT_WR);
        shut(ours);
    }

    // Returns whether anything was there.
    bool take(std::string &received) {
        if (ours < 0) return false;
        char piece[16384];
        const ssize_t length = read(ours, piece, sizeof piece);
        if (length > 0) received.append(piece, length);
        if (length == 0 || (length < 0 && !may_try_again())) shut(ours);
        return length > 0;
    }
};

std::vector<char *> c_strings(const std::vector<std::string> &texts) {
    std::vector<char *> pointers(texts.size() + 1);
    for (size_t i = 0; i < texts.size(); i++) pointers[i] = const_cast<char *>(texts[i].c_str());
    return pointers;
}

End end_by_signal(int signal) {
    if (signal == SIGXCPU || signal == SIGXFSZ) return End::out_of_resources;
    const std::array from_outside = {SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2, SIGSYS};
    return contains(from_outside, signal) ? End::interrupted : End::crashed;
}

class Child {
   public:
    Child(const Program &program, std::array<Stream, 3> &streams) {
        const char *file = program.command.at(0).c_str();
        // npm, NuGet and zip files do not keep a file's mode.
        if (access(file, X_OK) != 0) chmod(file, 0755);
        if (access(file, X_OK) != 0) throw std::system_error(errno, std::generic_category());
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        for (int i = 0; i < 3; i++) posix_spawn_file_actions_adddup2(&actions, streams[i].theirs, i);
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        sigset_t none;
        sigemptyset(&none);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        const std::vector<char *> arguments = c_strings(program.command);
        const std::vector<char *> variables = c_strings(program.environment);
        const int error = posix_spawn(&id, file, &actions, &attributes, arguments.data(), variables.data());
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        if (error) throw std::system_error(error, std::generic_category());
        for (Stream &stream : streams) shut(stream.theirs);
    }
    Child(const Child &) = delete;
    Child &operator=(const Child &) = delete;

    ~Child() {
        if (has_ended()) return;
        kill(id, SIGKILL);
        // Stuck inside a driver, a process cannot even be killed.
        for (int tries = 0; tries < 200 && !has_ended(); tries++) sleep_for(10);
    }

    bool has_ended() {
        if (is_gone) return true;
        const pid_t ended = waitpid(id, &status, WNOHANG);
        is_status_known = ended == id;
        is_gone = is_status_known || (ended < 0 && errno == ECHILD);
        return is_gone;
    }

    void describe_end(Finished &finished) const {
        if (!is_status_known) {
            finished.end = End::interrupted;
            finished.how = "this program ignores SIGCHLD or waits for all its children, so the cause is not known";
        } else if (WIFSIGNALED(status)) {
            finished.end = end_by_signal(WTERMSIG(status));
            finished.how = strsignal(WTERMSIG(status));
        } else {
            finished.end = End::exited;
            finished.how = "exit status " + std::to_string(WEXITSTATUS(status));
        }
    }

   private:
    pid_t id = 0;
    int status = 0;
    bool is_gone = false;
    bool is_status_known = false;
};

Finished watch(const Program &program, const std::function<void()> &meanwhile) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(program.seconds);
    std::array<Stream, 3> streams;
    auto &[input, output, errors] = streams;
    Child child(program, streams);
    Finished finished;
    finished.end = End::timed_out;
    std::string_view unsent = program.input;
    while (Clock::now() < deadline) {
        const bool has_ended = child.has_ended();
        meanwhile();
        input.give(unsent);
        const bool has_output = output.take(finished.output);
        if (errors.take(finished.errors) || has_output) continue;
        if (has_ended) {
            child.describe_end(finished);
            break;
        }
        const bool is_ending = output.ours < 0 && errors.ours < 0;
        pollfd waiting[] = {{input.ours, POLLOUT, 0}, {output.ours, POLLIN, 0}, {errors.ours, POLLIN, 0}};
        poll(waiting, 3, is_ending ? 1 : 100);
    }
    return finished;
}

}  // namespace

Finished run_program(const Program &program, const std::function<void()> &meanwhile) {
    try {
        return watch(program, meanwhile);
    } catch (const std::system_error &error) {
        const std::array shortages = {EAGAIN, ENOMEM, EMFILE, ENFILE};
        Finished finished;
        finished.end = contains(shortages, error.code().value()) ? End::out_of_resources : End::could_not_start;
        finished.how = program.command.at(0) + ": " + error.code().message();
        return finished;
    }
}

}  // namespace choice
