#include "records/json.hpp"

namespace choice {

namespace {

// The library takes only UTF-8. So while it has a text, each byte past ASCII stands as the private
// character U+F700 plus that byte.
const char DISGUISE_START = '\xef';
const unsigned char DISGUISE_MIDDLE = 0x9e;

std::string disguised(const std::string &bytes) {
    std::string text;
    text.reserve(bytes.size());
    for (const unsigned char byte : bytes) {
        if (byte < 0x80) {
            text += static_cast<char>(byte);
            continue;
        }
        text += DISGUISE_START;
        text += static_cast<char>(DISGUISE_MIDDLE | (byte >> 6 & 1));
        text += static_cast<char>(byte & 0xbf);
    }
    return text;
}

std::string undisguised(const std::string &text) {
    std::string bytes;
    bytes.reserve(text.size());
    for (size_t at = 0; at < text.size(); at++) {
        if (text[at] == DISGUISE_START && at + 2 < text.size() && (text[at + 1] & 0xfe) == DISGUISE_MIDDLE) {
            bytes += static_cast<char>(text[at + 2] | (text[at + 1] & 1) << 6);
            at += 2;
        } else {
            bytes += text[at];
        }
    }
    return bytes;
}

void change_strings(Json &value, std::string (*change)(const std::string &)) {
    if (value.is_string()) value = change(value.get_ref<const std::string &>());
    if (!value.is_structured()) return;
    for (Json &inner : value) change_strings(inner, change);
}

bool is_too_deep(const std::string &text) {
    const int deepest = 32;
    int depth = 0;
    bool is_quoted = false;
    for (size_t at = 0; at < text.size() && depth <= deepest; at++) {
        const char letter = text[at];
        if (letter == '\\') at++;
        if (letter == '"') is_quoted = !is_quoted;
        if (is_quoted) continue;
        if (letter == '[' || letter == '{') depth++;
        if (letter == ']' || letter == '}') depth--;
    }
    return depth > deepest;
}

}  // namespace

Json parse(const std::string &text) {
    if (is_too_deep(text)) return {};
    const std::string byte_order_mark = "\xef\xbb\xbf";
    const std::string bytes = starts_with(text, byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
    const std::string readable = disguised(bytes);
    Json value = Json::parse(readable, nullptr, false);
    if (value.is_discarded()) return {};
    if (readable.size() != bytes.size()) change_strings(value, undisguised);
    return value;
}

std::string dump(Json value) {
    change_strings(value, disguised);
    return undisguised(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace choice
