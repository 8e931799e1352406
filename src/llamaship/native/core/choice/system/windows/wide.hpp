#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include "system/files.hpp"

namespace choice {

inline std::wstring wide(const std::string &text) {
    std::wstring result(text.size(), L'\0');
    result.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), text.size(), result.data(), result.size()));
    return result;
}

inline std::string narrow(const std::wstring &text) {
    std::string result(3 * text.size(), '\0');
    const int length = text.size();
    result.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), length, result.data(), result.size(), nullptr, nullptr));
    return result;
}

}  // namespace choice
