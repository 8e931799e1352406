#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>

#include <io.h>
#include <sys/locking.h>

#include "system.hpp"

namespace choice {

static std::wstring wide(const Text &text) { return path_of(text).wstring(); }

static Text narrow(const std::wstring &text) {
    Text result(3 * text.size(), '\0');
    result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), text.size(), result.data(), result.size(), nullptr, nullptr));
    return result;
}

// Not the C library's copy, which misses what Go or .NET has set since the start.
std::optional<Text> find_variable(const Text &name) {
    std::wstring value(GetEnvironmentVariableW(wide(name).c_str(), nullptr, 0), L'\0');
    if (value.empty()) return std::nullopt;
    value.resize(GetEnvironmentVariableW(wide(name).c_str(), value.data(), value.size()));
    return narrow(value);
}

void set_variable(const Text &name, const std::optional<Text> &value) {
    _wputenv_s(wide(name).c_str(), wide(value.value_or("")).c_str());
}

Texts environment() {
    Texts found;
    wchar_t *block = GetEnvironmentStringsW();
    for (wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1) found.push_back(narrow(entry));
    FreeEnvironmentStringsW(block);
    return found;
}

Text loaded_library(const Text &name) {
    HMODULE library = GetModuleHandleW(wide(name).c_str());
    std::wstring path(32768, L'\0');
    path.resize(library ? GetModuleFileNameW(library, path.data(), path.size()) : 0);
    return narrow(path);
}

Text kernel_release() { return ""; }
long process_id() { return GetCurrentProcessId(); }
void sleep_for(int milliseconds) { Sleep(milliseconds); }
bool try_lock(FILE *file) { return _locking(_fileno(file), _LK_NBLCK, 1) == 0 || errno != EACCES; }

int64_t modified(const Text &path) {
    const int64_t from_1601_to_1970 = 116444736000000000;
    WIN32_FILE_ATTRIBUTE_DATA data;
    if (!GetFileAttributesExW(wide(path).c_str(), GetFileExInfoStandard, &data)) return 0;
    int64_t ticks = int64_t{data.ftLastWriteTime.dwHighDateTime} << 32 | data.ftLastWriteTime.dwLowDateTime;
    return (ticks - from_1601_to_1970) * 100;
}

Text describe_exit(int64_t status) {
    if (status == 0xc0000005) return "Access violation";
    if (status == 0xc000001d) return "Illegal instruction";
    if (status == 0xc0000135) return "A DLL is missing";
    char text[32];
    snprintf(text, sizeof text, status >= 0xc0000000 ? "exception 0x%lx" : "exit status %lu", static_cast<DWORD>(status));
    return text;
}

namespace {

struct Handle {
    HANDLE value = nullptr;

    Handle() = default;
    Handle(const Handle &) = delete;
    ~Handle() { shut(); }
    void shut() {
        if (value) CloseHandle(value);
        value = nullptr;
    }
};

struct Pipe {
    Handle reader, writer;

    explicit Pipe(size_t capacity) {
        if (!CreatePipe(&reader.value, &writer.value, nullptr, capacity)) throw Error("no pipe can be made");
    }
    // Returns whether anything was there.
    bool drain(Text &received) {
        DWORD waiting = 0, length = 0;
        if (!PeekNamedPipe(reader.value, nullptr, 0, nullptr, &waiting, nullptr) || !waiting) return false;
        Text chunk(waiting, '\0');
        ReadFile(reader.value, chunk.data(), waiting, &length, nullptr);
        received.append(chunk, 0, length);
        return length > 0;
    }
};

// The child inherits these three handles, and no other of the caller's program.
HANDLE spawn(const Text &program, const Texts &variables, HANDLE (&streams)[3]) {
    for (HANDLE stream : streams) SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<char> attributes(size);
    STARTUPINFOEXW start = {};
    start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
    InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams, sizeof streams, nullptr, nullptr);
    start.StartupInfo.cb = sizeof start;
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = streams[0];
    start.StartupInfo.hStdOutput = streams[1];
    start.StartupInfo.hStdError = streams[2];
    std::wstring block, command = L"runner";
    for (auto &entry : variables) block += wide(entry) + L'\0';
    PROCESS_INFORMATION child;
    DWORD how = CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    bool started = CreateProcessW(wide(program).c_str(), command.data(), nullptr, nullptr, TRUE, how, block.data(), nullptr,
                                  &start.StartupInfo, &child);
    DWORD error = GetLastError();
    DeleteProcThreadAttributeList(start.lpAttributeList);
    if (!started) throw Error(program + ": Windows error " + std::to_string(error));
    CloseHandle(child.hThread);
    return child.hProcess;
}

}  // namespace

Finished run_program(const Text &program, const Texts &variables, const Text &input, double seconds, const Meanwhile &meanwhile) {
    const ULONGLONG deadline = GetTickCount64() + static_cast<ULONGLONG>(1000 * seconds);
    // It holds all the input, so that writing never waits for the child.
    Pipe in(input.size() + 1), out(1 << 20), errors(1 << 16);
    DWORD written, status = 0;
    WriteFile(in.writer.value, input.data(), input.size(), &written, nullptr);
    in.writer.shut();
    HANDLE streams[] = {in.reader.value, out.writer.value, errors.writer.value};
    Handle child;
    child.value = spawn(program, variables, streams);
    Finished finished;
    for (bool ended = false; !ended && !finished.timed_out;) {
        meanwhile();
        ended = WaitForSingleObject(child.value, 2) == WAIT_OBJECT_0;
        finished.timed_out = !ended && GetTickCount64() > deadline;
        out.drain(finished.output);
        errors.drain(finished.errors);
    }
    if (finished.timed_out) TerminateProcess(child.value, 1);
    GetExitCodeProcess(child.value, &status);
    finished.status = status;
    return finished;
}

}  // namespace choice
