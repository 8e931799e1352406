#include "detect/cpu.hpp"

#include "system/system.hpp"

namespace choice {

namespace {

enum : uint8_t { EAX, EBX, ECX, EDX };
const uint32_t EXTENDED_LEAVES = 0x80000000;
// Bits of XCR0.
const uint32_t ZMM_STATE = 0xe6;
const uint32_t TILE_STATE = 3 << 17;

// Keeps each answer: in a virtual machine, asking takes tens of microseconds.
class Cpuid {
   public:
    explicit Cpuid(const Probe &probe) : probe(probe) {}

    uint32_t operator()(uint32_t leaf, uint32_t subleaf, size_t word) {
        const auto [answer, is_new] = answers.insert({{leaf, subleaf}, {}});
        if (is_new) answer->second = probe.cpuid(leaf, subleaf);
        return answer->second.at(word);
    }

    std::string text(uint32_t leaf, std::initializer_list<size_t> words) {
        std::string letters;
        for (const size_t word : words) {
            const uint32_t value = (*this)(leaf, 0, word);
            letters.append(reinterpret_cast<const char *>(&value), sizeof value);
        }
        return letters;
    }

   private:
    const Probe &probe;
    std::map<std::pair<uint32_t, uint32_t>, std::array<uint32_t, 4>> answers;
};

std::string up_to_nul(const std::string &text) { return trimmed(text.substr(0, text.find('\0'))); }

std::string x86_model(Cpuid &cpuid) {
    std::string brand;
    if (cpuid(EXTENDED_LEAVES, 0, EAX) >= EXTENDED_LEAVES + 4) {
        for (const uint32_t leaf : {2, 3, 4}) brand += cpuid.text(EXTENDED_LEAVES + leaf, {EAX, EBX, ECX, EDX});
    }
    return up_to_nul(brand) + " (0x" + hexadecimal(cpuid(1, 0, EAX)) + ")";
}

// As /proc/cpuinfo has them: AuthenticAMD-25-17.
std::string x86_id(Cpuid &cpuid) {
    const uint32_t signature = cpuid(1, 0, EAX);
    uint32_t family = signature >> 8 & 15;
    if (family == 15) family += signature >> 20 & 255;
    uint32_t model = signature >> 4 & 15;
    if (family >= 6) model |= signature >> 12 & 0xf0;
    return up_to_nul(cpuid.text(0, {EBX, EDX, ECX})) + "-" + std::to_string(family) + "-" + std::to_string(model);
}

void ask_cpuid(const Rules &rules, const Probe &probe, Host &host) {
    Cpuid cpuid(probe);
    for (const Flag &flag : rules.flags) {
        // Past its last leaf, an Intel CPU answers with another leaf's data.
        if (flag.leaf > cpuid(flag.leaf & EXTENDED_LEAVES, 0, EAX)) continue;
        if (flag.subleaf > cpuid(flag.leaf, 0, EAX)) continue;
        const bool is_present = uint64_t{cpuid(flag.leaf, flag.subleaf, flag.word)} >> flag.bit & 1;
        const bool is_enabled = (probe.xcr0 & flag.state) == flag.state;
        if (!is_present || !is_enabled) continue;
        if (flag.state == TILE_STATE && !probe.request_amx()) continue;
        host.cpu_flags.push_back(flag.name);
    }
    host.cpu_model = x86_model(cpuid);
    host.cpu_id = x86_id(cpuid);
}

void ask_cpuid_on_a_mac(const Rules &rules, const Probe &probe, Host &host) {
    // macOS enables AVX-512 for a thread when it first uses it, and never AMX.
    Probe later = probe;
    later.xcr0 &= ~TILE_STATE;
    if (!probe.sysctl("hw.optional.avx512f").empty()) later.xcr0 |= ZMM_STATE;
    ask_cpuid(rules, later, host);
    host.is_translated = !probe.sysctl("sysctl.proc_translated").empty();
}

void ask_hwcap(const Rules &rules, const Probe &probe, Host &host) {
    for (const Flag &flag : rules.flags) {
        if (probe.hwcap.at(flag.word) >> flag.bit & 1) host.cpu_flags.push_back(flag.name);
    }
    host.sve_bits = static_cast<int>(probe.hwcap[2]);
    // Linux gives an arm64 CPU no name.
    host.cpu_model = "arm64 (0x" + hexadecimal(probe.hwcap[0]) + " 0x" + hexadecimal(probe.hwcap[1]) + ")";
    if (host.sve_bits) host.cpu_model += " with SVE of " + std::to_string(host.sve_bits) + " bits";
}

void ask_sysctl(const Rules &rules, const Probe &probe, Host &host) {
    for (const Flag &flag : rules.flags) {
        if (flag.sysctl.empty() || !probe.sysctl(flag.sysctl).empty()) host.cpu_flags.push_back(flag.name);
    }
    host.cpu_model = probe.sysctl("machdep.cpu.brand_string");
}

void ask_processor_features(const Rules &rules, const Probe &probe, Host &host) {
    for (const Flag &flag : rules.flags) {
        if (!flag.feature || probe.has_feature(flag.feature)) host.cpu_flags.push_back(flag.name);
    }
    host.cpu_model = find_variable("PROCESSOR_IDENTIFIER").value_or("arm64");
}

}  // namespace

Host describe_host(const Rules &rules, const Probe &probe) {
    const std::map<std::string, void (*)(const Rules &, const Probe &, Host &)> detections = {
        {"cpuid", ask_cpuid},   {"cpuid on a Mac", ask_cpuid_on_a_mac},
        {"hwcap", ask_hwcap},   {"processor features", ask_processor_features},
        {"sysctl", ask_sysctl},
    };
    if (!detections.count(rules.detection)) throw Misshapen("detection");
    // These libraries are running, so the machine is of their OS and architecture.
    Host host;
    host.os = rules.os;
    host.arch = rules.arch;
    host.libc = own_libc();
    detections.at(rules.detection)(rules, probe, host);
    return host;
}

}  // namespace choice
