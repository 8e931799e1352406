// JSON is only read and written. A string in it may be a path, so its bytes pass as they are.
#pragma once

#include <nlohmann/json.hpp>

#include "records/text.hpp"

namespace choice {

using Json = nlohmann::json;

// Null if it is not JSON, or is nested so deeply that copying it could overflow the stack.
Json parse(const std::string &text);
std::string dump(Json value);

// A key is absent, or its value is of the wrong kind.
struct Misshapen : std::runtime_error {
    explicit Misshapen(const std::string &key) : std::runtime_error("no valid " + key) {}
};

template <typename Value>
void require(const Json &object, const std::string &key, Value &value) {
    try {
        object.at(key).get_to(value);
    } catch (const Json::exception &) {
        throw Misshapen(key);
    }
}

inline bool has(const Json &object, const std::string &key) {
    const auto found = object.find(key);
    return found != object.end() && !found->is_null();
}

// Leaves the value alone if the key is absent or null.
template <typename Value>
void accept(const Json &object, const std::string &key, Value &value) {
    if (has(object, key)) require(object, key, value);
}

inline Json or_null(const std::string &text) { return text.empty() ? Json() : Json(text); }

}  // namespace choice
