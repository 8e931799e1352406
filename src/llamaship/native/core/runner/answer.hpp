// For the runner's steps that are written in C++.
#pragma once

#include <cstring>

#include "find/installation.hpp"
#include "loading.h"
#include "system/files.hpp"

extern "C" {
#include "runner.h"
}

inline const choice::Rules &own_rules() {
    static const choice::Rules rules = choice::read_rules(choice::folder_around(lrt_private_folder()));
    return rules;
}

// Replies with what the action returns, or refuses with what it throws.
template <typename Action>
int32_t answer(const request *request, Action action) {
    static std::string refusal;
    try {
        const std::string text = action(std::string(request->data, request->length));
        std::copy(text.begin(), text.end(), static_cast<char *>(reply(text.size())));
        return LRT_OK;
    } catch (const std::exception &error) {
        refusal = error.what();
        return refuse(refusal.c_str());
    }
}
