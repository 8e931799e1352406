#include "cards.hpp"

#include "answer.hpp"
#include "choice/system.hpp"

namespace choice {

static auto &listers() {
    static std::map<Text, void (*)(Listing &)> all;
    return all;
}

Lister::Lister(const char *backend, void (*list)(Listing &)) { listers()[backend] = list; }

// What goes into the JSON must be text, whatever a driver or the dynamic linker says.
static Text as_text(const Text &bytes) {
    Text text = Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
    std::replace_if(text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
    return text;
}

Text hex_of(const uint8_t (&bytes)[16]) {
    Text text;
    for (uint8_t byte : bytes) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return text;
}

bool Listing::open_driver(const char *symbol) {
    Texts names = {row.at("library")};
    for (auto &folder : rules["driver_folders"]) names.push_back(folder.get<Text>() + "/" + names[0]);
    Text why;
    for (auto &name : names) {
        library = library_open(name.c_str(), false);
        void *address = library ? library_symbol(library, symbol) : nullptr;
        if (const char *home = address ? library_of(address) : nullptr) {
            driver_file = fs::absolute(path_of(home)).u8string();
            return true;
        }
        Text error = library_error();
        if (why.empty()) why = error;
    }
    host["gpu_problems"][text_of(row, "name")] = fill(row.at("absent"), {{"", as_text(why)}});
    return false;
}

void Listing::fail(int code) {
    const Text number = std::to_string(code), fault = text_of(row.at("faults"), number);
    if (row.at("no_device").contains(number)) {
        host["gpu_problems"][text_of(row, "name")] = row.at("no_device").at(number);
    } else {
        note(driver_file + " " + (fault.empty() ? "does not start (error " + number + "). Check the driver" : fault));
    }
}

void Listing::note(const Text &problem) {
    host["gpu_problems"][text_of(row, "name")] = as_text(problem);
    host["faulty_drivers"].push_back(row.at("name"));
}

Json &Listing::add_card(const Text &vendor, const char *name, const Text &uuid) {
    host["gpus"].push_back({{"vendor", vendor}, {"name", as_text(name)}, {"uuid", uuid}});
    return host["gpus"].back();
}

Json *Listing::twin(const Text &uuid) {
    for (auto &card : host["gpus"]) {
        if (card.at("uuid") == uuid && uuid.find_first_not_of('0') != Text::npos) return &card;
    }
    return nullptr;
}

}  // namespace choice

// Data: JSON with `backend` and `host`. Replies with that host and the backend's cards in it, then
// a NUL, and the driver's file.
int32_t list_cards(const request *request) {
    using namespace choice;
    return answer(request, [](const Text &data) {
        const Json asked = Json::parse(data);
        const Rules rules = Layout().rules();
        Listing listing(rules, asked.at("backend"), asked.at("host"));
        if (!listers().count(asked.at("backend"))) throw Error("this runtime's core does not know that backend");
        listers().at(asked.at("backend"))(listing);
        Text release = kernel_release();
        for (auto &backend : rules["backends"]) release += read_file(backend.at("version_file")).value_or("");
        listing.host["system_release"] = as_text(release);
        return dump(listing.host) + '\0' + listing.driver_file;
    });
}
