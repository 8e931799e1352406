#include "common.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "ggml.h"
#include "system.hpp"

namespace choice {

Text fill(const Text &pattern, const std::map<Text, Text> &values) {
    Text result;
    size_t done = 0;
    for (size_t open; (open = pattern.find('{', done)) != Text::npos;) {
        size_t close = pattern.find('}', open);
        result += pattern.substr(done, open - done) + values.at(pattern.substr(open + 1, close - open - 1));
        done = close + 1;
    }
    return result + pattern.substr(done);
}

Text join(const Texts &parts, const Text &between) {
    Text result;
    for (size_t i = 0; i < parts.size(); i++) result += (i ? between : "") + parts[i];
    return result;
}

Texts split(const Text &text, char separator) {
    Texts parts;
    for (size_t start = 0, end; start < text.size(); start = end + 1) {
        end = std::min(text.find(separator, start), text.size());
        if (end > start) parts.push_back(text.substr(start, end - start));
    }
    return parts;
}

bool starts_with(const Text &text, const Text &start) { return text.compare(0, start.size(), start) == 0; }

bool ends_with(const Text &text, const Text &end) {
    return text.size() >= end.size() && text.compare(text.size() - end.size(), end.size(), end) == 0;
}

std::vector<long> numbers_in(const Text &text, size_t most) {
    const char *digits = "0123456789";
    std::vector<long> numbers;
    for (size_t at = 0; numbers.size() < most && (at = text.find_first_of(digits, at)) != Text::npos;) {
        size_t length = std::min<size_t>(text.find_first_not_of(digits, at) - at, 9);
        numbers.push_back(std::stol(text.substr(at, length)));
        at += length;
    }
    return numbers;
}

Json parse_shallow(const Text &text) {
    enum { DEEPEST = 32 };
    bool too_deep = false;
    auto watch = [&](int depth, Json::parse_event_t, Json &) { return !(too_deep |= depth > DEEPEST); };
    Json value = Json::parse(text, watch, false);
    return too_deep || value.is_discarded() ? Json() : value;
}

const Json &field(const Json &object, const Text &key) {
    static const Json null;
    auto found = object.find(key);
    return found == object.end() ? null : *found;
}

Text text_of(const Json &object, const Text &key) {
    const Json &value = field(object, key);
    return value.is_string() ? value.get<Text>() : "";
}

bool truthy(const Json &value) {
    if (value.is_string()) return value != "";
    if (value.is_boolean()) return value.get<bool>();
    return value.is_number() ? value != 0 : !value.empty();
}

bool holds(const Json &list, const Json &item) { return std::find(list.begin(), list.end(), item) != list.end(); }

// Python reads a byte that is not UTF-8 as the lone surrogate 0xDC00 + byte.
static uint32_t next_character(const Text &text, size_t &at) {
    unsigned char first = text[at++];
    size_t more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : 1;
    if (first < 0x80) return first;
    if (first < 0xc2 || first > 0xf4 || at + more > text.size()) return 0xdc00 + first;
    uint32_t code = first & (0x3f >> more);
    for (size_t i = 0; i < more; i++) {
        if ((text[at + i] & 0xc0) != 0x80) return 0xdc00 + first;
        code = code << 6 | (text[at + i] & 0x3f);
    }
    at += more;
    return code;
}

static Text in_quotes(const Text &text) {
    const Text special = "\"\\\n\r\t\b\f";
    Text result = "\"";
    for (size_t at = 0; at < text.size();) {
        uint32_t code = next_character(text, at);
        char escape[16];
        if (size_t index = code < 0x80 ? special.find(static_cast<char>(code)) : Text::npos; index != Text::npos) {
            snprintf(escape, sizeof escape, "\\%c", "\"\\nrtbf"[index]);
        } else if (code >= 0x20 && code < 0x7f) {
            snprintf(escape, sizeof escape, "%c", code);
        } else if (code < 0x10000) {
            snprintf(escape, sizeof escape, "\\u%04x", code);
        } else {
            snprintf(escape, sizeof escape, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
        }
        result += escape;
    }
    return result + "\"";
}

Text dump(const Json &value) {
    if (value.is_string()) return in_quotes(value.get<Text>());
    if (!value.is_structured()) return value.dump();
    Texts parts;
    for (auto &item : value.items()) parts.push_back((value.is_object() ? in_quotes(item.key()) + ": " : "") + dump(item.value()));
    return value.is_object() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

// It takes 16 bytes at a time, since each start reads an unverified module whole.
uint32_t crc32(const char *data, size_t length, uint32_t crc) {
    enum { WIDTH = 16 };
    static const auto tables = [] {
        std::vector<std::array<uint32_t, 256>> made(WIDTH);
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t value = byte;
            for (int bit = 0; bit < 8; bit++) value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
            made[0][byte] = value;
        }
        for (int row = 1; row < WIDTH; row++) {
            for (int byte = 0; byte < 256; byte++) made[row][byte] = made[row - 1][byte] >> 8 ^ made[0][made[row - 1][byte] & 255];
        }
        return made;
    }();
    const auto *table = tables.data();
    const auto *bytes = reinterpret_cast<const unsigned char *>(data);
    crc = ~crc;
    for (; length >= WIDTH; length -= WIDTH, bytes += WIDTH) {
        uint32_t next = 0;
        for (int i = 4; i < WIDTH; i++) next ^= table[WIDTH - 1 - i][bytes[i]];
        for (int i = 0; i < 4; i++) next ^= table[WIDTH - 1 - i][bytes[i] ^ (crc >> 8 * i & 255)];
        crc = next;
    }
    for (; length > 0; length--) crc = crc >> 8 ^ table[0][(crc ^ *bytes++) & 255];
    return ~crc;
}

fs::path path_of(const Text &path) {
#ifdef _WIN32
    return fs::u8path(path);
#else
    return path;
#endif
}

bool is_file(const Text &path) {
    uint64_t size;
    bool regular = false;
    return ::file_size(path.c_str(), &size, &regular) == 0 && regular;
}

Texts names_in(const Text &folder) {
    Texts names;
    std::error_code error;
    for (fs::directory_iterator entry(path_of(folder), error), end; !error && entry != end; entry.increment(error)) {
        names.push_back(entry->path().filename().u8string());
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::optional<Text> read_file(const Text &path) {
    FILE *file = ggml_fopen(path.c_str(), "rb");
    if (!file) return std::nullopt;
    Text data;
    char chunk[16384];
    while (size_t length = fread(chunk, 1, sizeof chunk, file)) data.append(chunk, length);
    fclose(file);
    return data;
}

bool write_file(const Text &path, const Text &data) {
    FILE *file = ggml_fopen(path.c_str(), "wb");
    if (!file) return false;
    bool whole = fwrite(data.data(), 1, data.size(), file) == data.size();
    return fclose(file) == 0 && whole;
}

Text variable(const Text &name) { return find_variable(name).value_or(""); }

}  // namespace choice
