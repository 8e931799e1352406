#pragma once

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace choice {

// Its message is for the user.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Replaces each {name} of the pattern.
std::string fill(const std::string &pattern, const std::map<std::string, std::string> &values);
std::string join(const std::vector<std::string> &parts, const std::string &between);
// Empty parts are left out.
std::vector<std::string> split(const std::string &text, char separator);
std::string trimmed(std::string text);
// Of ASCII letters, whatever the caller's locale.
std::string lowered(std::string text);
bool starts_with(const std::string &text, const std::string &start);
bool ends_with(const std::string &text, const std::string &end);
bool mentions(const std::string &text, const std::string &words);
// The numbers in a text such as "glibc 2.17", up to `most` of them.
std::vector<long> numbers_in(const std::string &text, size_t most = 2);
std::string hexadecimal(unsigned long long number);

template <typename Items, typename Item>
bool contains(const Items &items, const Item &item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}

template <typename Item>
void add_once(std::vector<Item> &items, const Item &item) {
    if (!contains(items, item)) items.push_back(item);
}

template <typename Item>
void append(std::vector<Item> &items, const std::vector<Item> &more) {
    items.insert(items.end(), more.begin(), more.end());
}

// An empty value if the map lacks the key.
template <typename Map>
typename Map::mapped_type value_in(const Map &map, const typename Map::key_type &key) {
    const auto found = map.find(key);
    return found == map.end() ? typename Map::mapped_type{} : found->second;
}

// The item of that name, or null.
template <typename Item>
const Item *named(const std::vector<Item> &items, const std::string &name) {
    for (const Item &item : items) {
        if (item.name == name) return &item;
    }
    return nullptr;
}

}  // namespace choice
