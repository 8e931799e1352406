// The runtime that this code was loaded from: its rules and descriptors.
#pragma once

#include "common.hpp"

namespace choice {

// share/rules.json, which llamaship/builder/sdk/rules.py writes from the Python loader's tables.
struct Rules {
    Json data;

    const Json &operator[](const char *key) const { return data.at(key); }
    // The words of a reason.
    Text say(const char *key, std::map<Text, Text> values = {}) const;
    // Null if there is no such backend.
    const Json &backend(const Text &name) const;
    // The value of one of the release's variables, such as CPU, in lower case.
    Text forced(const Text &name) const;
    // One of them that is a time limit, or `usual`. `complaint` names the words for a wrong one.
    double seconds_in(const Text &name, const char *complaint, double usual) const;
};

// Where the files are: in a tree with lib/, share/ and components/, or all in one flat folder.
class Layout {
   public:
    Layout();
    const Text &libraries() const { return folder; }
    // Of a file that is named as in the tree.
    Text path(const Text &name) const;
    // Each descriptor, as it is named in the tree.
    Texts descriptors() const;
    Json read(const Text &name) const;
    Rules rules() const { return {read("share/rules.json")}; }

   private:
    Text folder, root;
    bool flat;
};

struct Installation {
    Layout layout;
    Rules rules = layout.rules();
    Json core, modules = Json::array(), gpu_modules = Json::array();

    Installation();
    Text role(const char *name) const { return layout.path(core.at("roles").at(name)); }
    Text file_of(const Json &module) const { return layout.path(module.at("module")); }
};

// The one of that name.
const Json &named(const Json &candidates, const Text &name);

}  // namespace choice
