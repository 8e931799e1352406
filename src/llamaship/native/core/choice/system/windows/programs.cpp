#include <array>

#include "system/windows/wide.hpp"

namespace choice {

namespace {

struct SystemError {
    DWORD code = GetLastError();
};

struct Handle {
    HANDLE value = nullptr;

    Handle() = default;
    Handle(const Handle &) = delete;
    Handle &operator=(const Handle &) = delete;
    ~Handle() { shut(); }

    void shut() {
        if (value) CloseHandle(value);
        value = nullptr;
    }
};

struct Pipe {
    Handle reader;
    Handle writer;

    explicit Pipe(size_t capacity) {
        if (!CreatePipe(&reader.value, &writer.value, nullptr, capacity)) throw SystemError();
    }

    // Returns whether anything was there.
    bool take(std::string &received) {
        DWORD waiting = 0;
        if (!PeekNamedPipe(reader.value, nullptr, 0, nullptr, &waiting, nullptr) || !waiting) return false;
        std::string piece(waiting, '\0');
        DWORD length = 0;
        ReadFile(reader.value, piece.data(), waiting, &length, nullptr);
        received.append(piece, 0, length);
        return length > 0;
    }
};

class Child {
   public:
    // It inherits these three handles, and no other of the caller's program.
    Child(const Program &program, std::array<HANDLE, 3> streams) {
        for (HANDLE stream : streams) SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
        SIZE_T size = 0;
        InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
        std::vector<char> attributes(size);
        STARTUPINFOEXW start = {};
        start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
        InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
        UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams.data(),
                                  sizeof streams, nullptr, nullptr);
        start.StartupInfo.cb = sizeof start;
        start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        start.StartupInfo.hStdInput = streams[0];
        start.StartupInfo.hStdOutput = streams[1];
        start.StartupInfo.hStdError = streams[2];
        std::wstring variables;
        for (const std::string &entry : program.environment) variables += wide(entry) + L'\0';
        std::wstring command = L"runner";
        const DWORD how = CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
        PROCESS_INFORMATION started;
        const bool has_started = CreateProcessW(wide(program.command.at(0)).c_str(), command.data(), nullptr, nullptr,
                                                TRUE, how, variables.data(), nullptr, &start.StartupInfo, &started);
        const SystemError error;
        DeleteProcThreadAttributeList(start.lpAttributeList);
        if (!has_started) throw error;
        CloseHandle(started.hThread);
        process.value = started.hProcess;
    }

    ~Child() {
        if (ends_within(0)) return;
        TerminateProcess(process.value, 1);
        // Until then it holds its files open.
        ends_within(2000);
    }

    bool ends_within(DWORD milliseconds) const {
        return WaitForSingleObject(process.value, milliseconds) == WAIT_OBJECT_0;
    }

    void describe_end(Finished &finished) const {
        // By Microsoft's list of NTSTATUS values.
        const DWORD first_exception = 0xc0000000;
        const std::map<DWORD, std::pair<End, const char *>> known = {
            {0xc0000005, {End::crashed, "Access violation"}},
            {0xc0000017, {End::out_of_resources, "Not enough memory"}},
            {0xc000001d, {End::crashed, "Illegal instruction"}},
            {0xc000012d, {End::out_of_resources, "The paging file is too small"}},
            {0xc0000135, {End::could_not_start, "A DLL is missing"}},
            {0xc000013a, {End::interrupted, "Ctrl-C"}},
        };
        DWORD status = 0;
        GetExitCodeProcess(process.value, &status);
        if (known.count(status)) {
            std::tie(finished.end, finished.how) = known.at(status);
        } else if (status >= first_exception) {
            finished.end = End::crashed;
            finished.how = "exception 0x" + hexadecimal(status);
        } else {
            finished.end = End::exited;
            finished.how = "exit status " + std::to_string(status);
        }
    }

   private:
    Handle process;
};

Finished watch(const Program &program, const std::function<void()> &meanwhile) {
    const ULONGLONG deadline = GetTickCount64() + static_cast<ULONGLONG>(1000 * program.seconds);
    // It holds all the input, so that writing never waits for the child.
    Pipe input(program.input.size() + 1);
    Pipe output(1 << 20);
    Pipe errors(1 << 16);
    DWORD written = 0;
    WriteFile(input.writer.value, program.input.data(), program.input.size(), &written, nullptr);
    input.writer.shut();
    const Child child(program, {input.reader.value, output.writer.value, errors.writer.value});
    Finished finished;
    finished.end = End::timed_out;
    while (GetTickCount64() < deadline) {
        const bool has_ended = child.ends_within(2);
        meanwhile();
        const bool has_output = output.take(finished.output);
        if (errors.take(finished.errors) || has_output || !has_ended) continue;
        child.describe_end(finished);
        break;
    }
    return finished;
}

}  // namespace

Finished run_program(const Program &program, const std::function<void()> &meanwhile) {
    try {
        return watch(program, meanwhile);
    } catch (const SystemError &error) {
        const std::array<DWORD, 4> shortages = {ERROR_NOT_ENOUGH_MEMORY, ERROR_NOT_ENOUGH_QUOTA, ERROR_COMMITMENT_LIMIT,
                                                ERROR_NO_SYSTEM_RESOURCES};
        Finished finished;
        finished.end = contains(shortages, error.code) ? End::out_of_resources : End::could_not_start;
        finished.how = program.command.at(0) + ": Windows error " + std::to_string(error.code);
        return finished;
    }
}

}  // namespace choice
