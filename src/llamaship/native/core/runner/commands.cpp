// The runner as a command, for those who have no Python.
#include <csignal>

#include "answer.hpp"

namespace {

using namespace choice;

const char USAGE[] =
    "usage: " SHIP_PACKAGE "-runner doctor [--json]\n       " SHIP_PACKAGE "-runner selftest [--reset]\n";

volatile sig_atomic_t is_interrupted = 0;

// A driver's name for a card goes to a terminal.
std::string printable(std::string text) {
    std::replace_if(text.begin(), text.end(), [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, '?');
    return text;
}

void print(const std::string &line, FILE *stream = stdout) { fprintf(stream, "%s\n", printable(line).c_str()); }

Json report_for(const std::string &options) {
    // So that the child is ended, and its files are removed.
    for (const int number : {SIGINT, SIGTERM}) signal(number, [](int) { is_interrupted = 1; });
    auto waiting = [](const char *notice, void *) -> int32_t {
        if (notice) print(notice, stderr);
        return is_interrupted;
    };
    const char *report = "";
    if (lrt_choose(options.c_str(), waiting, nullptr, &report) == LRT_INTERRUPTED) exit(130);
    return parse(report);
}

Json report_of_action(const char *action) { return report_for(dump({{"format_version", 1}, {"action", action}})); }

int exit_status(const Json &report) { return has(report, "error") ? 1 : 0; }

int print_json(Json report) {
    report.erase("table");
    print(report.dump(2, ' ', true, Json::error_handler_t::replace));
    return exit_status(report);
}

int print_table(const Json &report) {
    std::vector<std::pair<std::string, std::string>> rows;
    require(report, "table", rows);
    for (const auto &item : report.at("environment").items()) rows.emplace_back(item.key(), item.value());
    for (const char *key : {"advice", "error"}) {
        if (has(report, key)) rows.emplace_back(key, report[key]);
    }
    size_t width = 0;
    for (const auto &[label, value] : rows) width = std::max(width, label.size());
    for (const auto &[label, value] : rows) print(label + std::string(width + 2 - label.size(), ' ') + value);
    return exit_status(report);
}

int print_tests(const Json &report) {
    int status = exit_status(report);
    for (const Json &test : report.at("tests")) {
        print(test.at("words"));
        if (test.at("passed") != true) status = 1;
    }
    if (has(report, "error")) print(SHIP_RELEASE ": " + report["error"].get<std::string>(), stderr);
    return status;
}

// For `fetch` and the gate: the options are on standard input, and the report's bytes go out as they are.
int relay_report() {
    FILE *output = become_child();
    if (!output) return 2;
    std::string options;
    for (int letter = getchar(); letter != EOF; letter = getchar()) options += static_cast<char>(letter);
    fputs(dump(report_for(options)).c_str(), output);
    return fclose(output) == 0 ? 0 : 1;
}

}  // namespace

int run_command(int count, char **arguments) try {
    const std::string command = join({arguments + 1, arguments + count}, " ");
    if (command == "doctor") return print_table(report_of_action("doctor"));
    if (command == "doctor --json") return print_json(report_of_action("doctor"));
    if (command == "selftest") return print_tests(report_of_action("selftest"));
    if (command == "selftest --reset") return print_tests(report_of_action("reset"));
    if (command == "report") return relay_report();
    const bool wants_help = command == "--help" || command == "-h";
    fputs(USAGE, wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
} catch (const std::exception &error) {
    fprintf(stderr, SHIP_RELEASE ": %s\n", error.what());
    return 1;
}
