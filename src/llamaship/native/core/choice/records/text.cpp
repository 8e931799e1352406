#include "records/text.hpp"

#include <cstdio>

namespace choice {

std::string fill(const std::string &pattern, const std::map<std::string, std::string> &values) {
    std::string result;
    size_t done = 0;
    while (true) {
        const size_t open = pattern.find('{', done);
        const size_t close = pattern.find('}', open);
        if (close == std::string::npos) return result + pattern.substr(done);
        result += pattern.substr(done, open - done);
        result += value_in(values, pattern.substr(open + 1, close - open - 1));
        done = close + 1;
    }
}

std::string join(const std::vector<std::string> &parts, const std::string &between) {
    std::string result;
    for (size_t i = 0; i < parts.size(); i++) {
        if (i > 0) result += between;
        result += parts[i];
    }
    return result;
}

std::vector<std::string> split(const std::string &text, char separator) {
    std::vector<std::string> parts;
    size_t start = 0;
    while (start < text.size()) {
        const size_t end = std::min(text.find(separator, start), text.size());
        if (end > start) parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string trimmed(std::string text) {
    const char *white_space = " \t\r\n";
    text.erase(text.find_last_not_of(white_space) + 1);
    text.erase(0, text.find_first_not_of(white_space));
    return text;
}

std::string lowered(std::string text) {
    for (char &letter : text) {
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return text;
}

bool starts_with(const std::string &text, const std::string &start) {
    return text.compare(0, start.size(), start) == 0;
}

bool ends_with(const std::string &text, const std::string &end) {
    return text.size() >= end.size() && text.compare(text.size() - end.size(), end.size(), end) == 0;
}

bool mentions(const std::string &text, const std::string &words) { return text.find(words) != std::string::npos; }

std::vector<long> numbers_in(const std::string &text, size_t most) {
    const char *digits = "0123456789";
    const size_t longest = 9;
    std::vector<long> numbers;
    size_t start = text.find_first_of(digits);
    while (start != std::string::npos && numbers.size() < most) {
        const size_t length = std::min(text.find_first_not_of(digits, start) - start, longest);
        numbers.push_back(std::stol(text.substr(start, length)));
        start = text.find_first_of(digits, start + length);
    }
    return numbers;
}

std::string hexadecimal(unsigned long long number) {
    char text[24];
    snprintf(text, sizeof text, "%llx", number);
    return text;
}

}  // namespace choice
