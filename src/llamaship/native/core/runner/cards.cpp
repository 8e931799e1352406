#include "cards.hpp"

#include "answer.hpp"

namespace choice {

namespace {

auto &listers() {
    static std::map<std::string, void (*)(Listing &)> all;
    return all;
}

// Whatever a driver or the dynamic linker says goes into a report, and to a terminal.
std::string as_text(const std::string &bytes) {
    std::string text = Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
    std::replace_if(text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
    return text;
}

}  // namespace

Lister::Lister(const char *backend, void (*list)(Listing &)) { listers()[backend] = list; }

std::string hex_of(const uint8_t (&bytes)[16]) {
    std::string text;
    for (const uint8_t byte : bytes) text += hexadecimal(byte >> 4) + hexadecimal(byte & 15);
    return text;
}

bool Listing::open_driver(const char *symbol) {
    std::vector<std::string> names = {driver_file.empty() ? backend.library : driver_file};
    for (const std::string &folder : rules.driver_folders) names.push_back(folder + "/" + backend.library);
    std::string first_error;
    for (const std::string &name : names) {
        library = library_open(name.c_str(), false);
        const void *address = library ? library_symbol(library, symbol) : nullptr;
        if (const char *file = address ? library_of(address) : nullptr) {
            driver_file = fs::absolute(path_of(file)).u8string();
            return true;
        }
        if (first_error.empty()) first_error = library_error();
    }
    if (driver_file.empty()) {
        host.gpu_problems[backend.name] = fill(backend.absent, {{"", as_text(first_error)}});
    } else {
        note(driver_file + " cannot be opened: " + first_error);
    }
    return false;
}

void Listing::fail(int code) {
    const std::string number = std::to_string(code);
    if (backend.no_device.count(number)) {
        host.gpu_problems[backend.name] = backend.no_device.at(number);
    } else if (backend.faults.count(number)) {
        note(driver_file + " " + backend.faults.at(number));
    } else {
        note(driver_file + " does not start (error " + number + "). Check the driver");
    }
}

void Listing::note(const std::string &problem) {
    host.gpu_problems[backend.name] = as_text(problem);
    add_once(host.faulty_drivers, backend.name);
}

Card &Listing::add_card(const std::string &vendor, const char *name, const std::string &uuid) {
    Card &card = host.gpus.emplace_back();
    card.vendor = vendor;
    card.name = as_text(name);
    card.uuid = uuid;
    return card;
}

Card *Listing::twin(const std::string &uuid) {
    if (uuid.find_first_not_of('0') == std::string::npos) return nullptr;
    for (Card &card : host.gpus) {
        if (card.uuid == uuid) return &card;
    }
    return nullptr;
}

}  // namespace choice

// Data: JSON with `backend`, `host`, and perhaps `library` and `hiding_vendors`. Replies with that `host`
// and the backend's cards in it, and with the file of its `driver`.
int32_t list_cards(const request *request) {
    using namespace choice;
    return answer(request, [](const std::string &data) {
        const Json asked = parse(data);
        std::string name;
        Host host;
        require(asked, "backend", name);
        require(asked, "host", host);
        const Backend *backend = named(own_rules().backends, name);
        if (!backend || !listers().count(name)) throw Error("this runtime's core does not know that backend");
        Listing listing(own_rules(), *backend, host);
        accept(asked, "library", listing.driver_file);
        accept(asked, "hiding_vendors", listing.hiding_vendors);
        listers().at(name)(listing);
        std::string release = kernel_release();
        for (const Backend &any : own_rules().backends) release += read_file(any.version_file).value_or("");
        host.system_release = as_text(release);
        return dump({{"host", host}, {"driver", listing.driver_file}});
    });
}
