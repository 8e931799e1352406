// For the runner's steps that are written in C++.
#pragma once

#include <cstring>

#include "choice/installation.hpp"

extern "C" {
#include "runner.h"
}

// Replies with what the action returns, or refuses with what it throws.
template <typename Action>
int32_t answer(const request *request, Action action) {
    static choice::Text refusal;
    try {
        choice::Text text = action(choice::Text(request->data, request->length));
        memcpy(reply(text.size()), text.data(), text.size());
        return LRT_OK;
    } catch (const std::exception &error) {
        return refuse((refusal = error.what()).c_str());
    }
}
