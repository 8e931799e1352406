// From messages to a prompt, in which only the template's own markers are special tokens.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include "shim.h"

namespace {

using Tokens = std::vector<llama_token>;

const char WHITE_SPACE[] = " \t\n\v\f\r";

struct Message {
    std::string role;
    std::string content;
};

struct Prompt {
    std::string text;
    // The same, with what came from the messages blotted out.
    std::string frame;
};

// White space stays, since some templates trim it.
std::string blotted(std::string text) {
    for (char &byte : text) {
        if (!strchr(WHITE_SPACE, byte)) byte = 'x';
    }
    return text;
}

// Templates branch on the usual roles, which are words.
bool is_word(const std::string &text) { return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == text.npos; }

int32_t apply_template(const lrt_model *model, const std::vector<Message> &messages, std::string &text) {
    const char *source = llama_model_chat_template(model->weights, nullptr);
    if (!source) return fail(LRT_UNSUPPORTED, "this model has no chat template");
    std::vector<llama_chat_message> chat;
    chat.reserve(messages.size());
    for (const Message &message : messages) chat.push_back({message.role.c_str(), message.content.c_str()});
    const int32_t length = llama_chat_apply_template(source, chat.data(), chat.size(), true, nullptr, 0);
    if (length < 0) {
        return fail(LRT_UNSUPPORTED,
                    "this model's chat template is none of those built into llama.cpp; write the "
                    "prompt yourself, or use llama-cpp-python or the server, which run any template");
    }
    // Upstream copies with strncpy, and writes no terminator.
    text.resize(length);
    llama_chat_apply_template(source, chat.data(), chat.size(), true, text.data(), length);
    return LRT_OK;
}

int32_t read_messages(const char *const *roles, const char *const *contents, int64_t count,
                      std::vector<Message> &messages) {
    size_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        REQUIRE(roles[i] != NULL && contents[i] != NULL);
        total += strlen(roles[i]) + strlen(contents[i]) + 64;
        REQUIRE(total <= LONGEST_TEXT);
        messages.push_back({roles[i], contents[i]});
    }
    return LRT_OK;
}

int32_t make_prompt(const lrt_model *model, const char *const *roles, const char *const *contents, int64_t count,
                    Prompt &prompt) {
    REQUIRE(model != NULL && roles != NULL && contents != NULL && count > 0);
    std::vector<Message> messages;
    TRY(read_messages(roles, contents, count, messages));
    std::vector<Message> blots = messages;
    for (Message &blot : blots) {
        if (!is_word(blot.role)) blot.role = blotted(blot.role);
        blot.content = blotted(blot.content);
    }
    TRY(apply_template(model, messages, prompt.text));
    TRY(apply_template(model, blots, prompt.frame));
    if (prompt.text.size() != prompt.frame.size()) {
        return fail(LRT_UNSUPPORTED,
                    "this model's chat template reads what is in these messages, so they cannot stay text");
    }
    TRY(check_tokeniser(model));
    return check_text(prompt.text.data(), prompt.text.size());
}

int32_t append_tokens(const llama_vocab *vocab, const std::string &text, bool read_markers, Tokens &tokens) {
    if (text.empty()) return LRT_OK;
    const size_t start = tokens.size();
    int32_t count = -static_cast<int32_t>(text.size() + 8);
    // A count below zero is the room that is needed.
    while (count < 0) {
        tokens.resize(start - count);
        TRY(guarded_tokenize(vocab, text.data(), text.size(), false, read_markers, &tokens[start], -count, &count));
    }
    tokens.resize(start + count);
    return LRT_OK;
}

// llama.cpp reads a user-defined token wherever its text stands. Some are words or white space, and some are tags.
bool is_marker(const llama_vocab *vocab, llama_token token) {
    const llama_token_attr kind = llama_vocab_get_attr(vocab, token);
    if (kind & LLAMA_TOKEN_ATTR_CONTROL) return true;
    return (kind & LLAMA_TOKEN_ATTR_USER_DEFINED) && strpbrk(llama_vocab_get_text(vocab, token), "<[");
}

int32_t markers_in(const llama_vocab *vocab, const std::string &text, Tokens &markers) {
    TRY(append_tokens(vocab, text, true, markers));
    auto is_text = [&](llama_token token) { return !is_marker(vocab, token); };
    markers.erase(std::remove_if(markers.begin(), markers.end(), is_text), markers.end());
    return LRT_OK;
}

// What lies between two of the template's markers. Either may take the white space beside it.
std::string between(const llama_vocab *vocab, llama_token before, std::string text, llama_token after) {
    if (before != LLAMA_TOKEN_NULL && (llama_vocab_get_attr(vocab, before) & LLAMA_TOKEN_ATTR_RSTRIP)) {
        text.erase(0, text.find_first_not_of(WHITE_SPACE));
    }
    if (after != LLAMA_TOKEN_NULL && (llama_vocab_get_attr(vocab, after) & LLAMA_TOKEN_ATTR_LSTRIP)) {
        text.erase(text.find_last_not_of(WHITE_SPACE) + 1);
    }
    return text;
}

int32_t append_as_text(const llama_vocab *vocab, const std::string &text, const Tokens &markers, Tokens &tokens) {
    const size_t start = tokens.size();
    TRY(append_tokens(vocab, text, false, tokens));
    const auto found = std::find_first_of(tokens.begin() + start, tokens.end(), markers.begin(), markers.end());
    if (found == tokens.end()) return LRT_OK;
    return fail(LRT_INVALID_ARGUMENT, "a message holds %s, which this model's tokeniser cannot keep as text",
                llama_vocab_get_text(vocab, *found));
}

int32_t split_prompt(const llama_vocab *vocab, const Prompt &prompt, Tokens &tokens) {
    Tokens markers;
    TRY(markers_in(vocab, prompt.frame, markers));
    Tokens kinds = markers;
    std::sort(kinds.begin(), kinds.end());
    kinds.erase(std::unique(kinds.begin(), kinds.end()), kinds.end());

    if (llama_vocab_get_add_bos(vocab)) tokens.push_back(llama_vocab_bos(vocab));
    size_t start = 0;
    llama_token last = LLAMA_TOKEN_NULL;
    for (const llama_token marker : markers) {
        const std::string spelling = llama_vocab_get_text(vocab, marker);
        const size_t place = prompt.frame.find(spelling, start);
        // A tokeniser gives such a token for what it does not know, too.
        if (place == prompt.frame.npos) continue;
        TRY(append_as_text(vocab, between(vocab, last, prompt.text.substr(start, place - start), marker), kinds,
                           tokens));
        tokens.push_back(marker);
        start = place + spelling.size();
        last = marker;
    }
    TRY(append_as_text(vocab, between(vocab, last, prompt.text.substr(start), LLAMA_TOKEN_NULL), kinds, tokens));
    if (llama_vocab_get_add_eos(vocab)) tokens.push_back(llama_vocab_eos(vocab));
    return LRT_OK;
}

// Once the prompt is one text, nothing tells a message's markers from the template's.
int32_t check_stays_text(const llama_vocab *vocab, const Prompt &prompt) {
    Tokens as_text;
    Tokens as_markers;
    TRY(split_prompt(vocab, prompt, as_text));
    TRY(append_tokens(vocab, prompt.text, true, as_markers));
    const bool has_start = llama_vocab_get_add_bos(vocab);
    const bool has_end = llama_vocab_get_add_eos(vocab);
    auto is_control = [&](llama_token token) { return llama_vocab_is_control(vocab, token); };
    if (std::count_if(as_markers.begin(), as_markers.end(), is_control) <=
        std::count_if(as_text.begin() + has_start, as_text.end() - has_end, is_control)) {
        return LRT_OK;
    }
    return fail(LRT_INVALID_ARGUMENT,
                "a message holds one of the model's markers, which would not stay text in a "
                "prompt's text; ask for the prompt's tokens, with chat_tokens");
}

template <typename Items, typename Item>
int32_t hand_over(const Items &items, Item *out, int64_t capacity, int64_t *size) {
    TRY(report_size(items.size(), capacity, size));
    std::copy(items.begin(), items.end(), out);
    return LRT_OK;
}

}  // namespace

int32_t lrt_chat_prompt(const lrt_model *model, const char *const *roles, const char *const *contents, int64_t count,
                        char *text, int64_t capacity, int64_t *length) try {
    REQUIRE(length != NULL && (capacity == 0 || (capacity > 0 && text != NULL)));
    Prompt prompt;
    TRY(make_prompt(model, roles, contents, count, prompt));
    TRY(check_stays_text(model->vocab, prompt));
    return hand_over(prompt.text, text, capacity, length);
} catch (const std::bad_alloc &) {
    return fail(LRT_OUT_OF_MEMORY, "out of memory");
}

int32_t lrt_chat_tokens(const lrt_model *model, const char *const *roles, const char *const *contents, int64_t count,
                        int32_t *tokens, int64_t capacity, int64_t *length) try {
    REQUIRE(length != NULL && (capacity == 0 || (capacity > 0 && tokens != NULL)));
    Prompt prompt;
    Tokens found;
    TRY(make_prompt(model, roles, contents, count, prompt));
    TRY(split_prompt(model->vocab, prompt, found));
    return hand_over(found, tokens, capacity, length);
} catch (const std::bad_alloc &) {
    return fail(LRT_OUT_OF_MEMORY, "out of memory");
}
