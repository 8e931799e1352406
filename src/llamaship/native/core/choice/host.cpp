#include "host.hpp"

#include <array>
#include <cinttypes>
#include <set>

#ifdef __linux__
#include <unistd.h>
#endif

extern "C" {
#include "../probe.h"
}
#include "system.hpp"

namespace choice {

[[maybe_unused]] static Text hexadecimal(uint64_t number) {
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    return text;
}

#ifdef __APPLE__
static Text sysctl_value(const Text &name) {
    Text value(256, '\0');
    value.resize(lrt_sysctl(name.c_str(), value.data(), value.size()));
    return value.erase(value.find_last_not_of('\0') + 1);
}
#endif

#if defined(__x86_64__)
static void describe_cpu(const Rules &rules, Json &host) {
    enum : uint32_t { EXTENDED = 0x80000000, ZMM = 0xe6, TILES = 3 << 17 };
    // Each answer is kept: in a virtual machine, asking takes tens of microseconds.
    std::map<std::pair<uint32_t, uint32_t>, std::array<uint32_t, 4>> answers;
    auto cpuid = [&](uint32_t leaf, uint32_t subleaf) {
        auto [answer, is_new] = answers.insert({{leaf, subleaf}, {}});
        if (is_new) lrt_cpuid(leaf, subleaf, answer->second.data());
        return answer->second;
    };
    uint32_t enabled = lrt_xcr0();
#ifdef __APPLE__
    // macOS enables AVX-512 for a thread when it first uses it, and never AMX.
    enabled = (enabled & ~TILES) | (sysctl_value("hw.optional.avx512f").empty() ? 0 : ZMM);
    host["translated"] = !sysctl_value("sysctl.proc_translated").empty();
#endif
    for (auto &flag : rules["flags"]) {
        uint32_t leaf = flag[1], subleaf = flag[2], word = flag[3], bit = flag[4], state = flag[5];
        // Past its last leaf, an Intel CPU answers with another leaf's data.
        if (leaf > cpuid(leaf & EXTENDED, 0)[0] || subleaf > cpuid(leaf, 0)[0]) continue;
        bool present = cpuid(leaf, subleaf).at(word) >> bit & 1;
        if (present && (enabled & state) == state && (state != TILES || lrt_request_amx())) host["cpu_flags"].push_back(flag[0]);
    }
    Text brand;
    for (uint32_t leaf = EXTENDED + 2; leaf < EXTENDED + 5 && cpuid(EXTENDED, 0)[0] > EXTENDED + 3; leaf++) {
        auto words = cpuid(leaf, 0);
        brand.append(reinterpret_cast<const char *>(words.data()), sizeof words);
    }
    brand = brand.c_str();
    brand.erase(brand.find_last_not_of(' ') + 1);
    brand.erase(0, brand.find_first_not_of(' '));
    host["cpu_model"] = brand + " (" + hexadecimal(cpuid(1, 0)[0]) + ")";

    const uint32_t vendor[] = {cpuid(0, 0)[1], cpuid(0, 0)[3], cpuid(0, 0)[2]}, signature = cpuid(1, 0)[0];
    uint32_t family = signature >> 8 & 15;
    family += family == 15 ? signature >> 20 & 255 : 0;
    const uint32_t model = (signature >> 4 & 15) | (family >= 6 ? signature >> 12 & 0xf0 : 0);
    const Text name = join(split(Text(reinterpret_cast<const char *>(vendor), sizeof vendor), ' '), " ");
    host["cpu_id"] = name + "-" + std::to_string(family) + "-" + std::to_string(model);
}
#elif defined(__APPLE__)
static void describe_cpu(const Rules &rules, Json &host) {
    // A flag that has no name in sysctl is one that every Mac has.
    for (auto &flag : rules["flags"]) {
        if (flag[1].is_null() || !sysctl_value(flag[1]).empty()) host["cpu_flags"].push_back(flag[0]);
    }
    host["cpu_model"] = sysctl_value("machdep.cpu.brand_string");
}
#else
static void describe_cpu(const Rules &rules, Json &host) {
    std::array<uint64_t, 3> words;
    lrt_hwcap(words.data());
    for (auto &flag : rules["flags"]) {
        if (words.at(flag[1].get<size_t>()) >> flag[2].get<int>() & 1) host["cpu_flags"].push_back(flag[0]);
    }
    Text sve = words[2] ? " with SVE of " + std::to_string(words[2]) + " bits" : "";
    host["cpu_model"] = "arm64 (" + hexadecimal(words[0]) + " " + hexadecimal(words[1]) + ")" + sve;
    host["sve_bits"] = words[2] ? Json(words[2]) : Json();
}
#endif

Json describe_host(const Rules &rules) {
    // These libraries are running, so the machine is of their OS and architecture.
    Json host = {{"os", rules["os"]}, {"arch", rules["arch"]}, {"libc", nullptr}, {"cpu_flags", Json::array()}};
#if defined(__GLIBC__)
    char version[64] = "";
    confstr(_CS_GNU_LIBC_VERSION, version, sizeof version);
    host["libc"] = version;
#elif defined(__linux__)
    host["libc"] = "musl";
#endif
    describe_cpu(rules, host);
    return host;
}

Texts library_path() {
#ifdef _WIN32
    Texts folders = split(variable("PATH"), ';');
#else
    Texts folders = split(variable("LD_LIBRARY_PATH"), ':');
#endif
    // A relative entry leads into the current folder.
    auto relative = [](const Text &folder) { return !is_absolute(folder.c_str()); };
    folders.erase(std::remove_if(folders.begin(), folders.end(), relative), folders.end());
    return folders;
}

Json gpu_signs(const Rules &rules) {
    std::set<Text> vendors;
    Texts files = {"/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/nvgpu", variable("SYSTEMROOT") + "/System32/nvcuda.dll"};
    for (auto &folder : rules["driver_folders"]) files.push_back(folder.get<Text>() + "/libcuda.so.1");
    std::error_code error;
    for (auto &file : files) {
        if (fs::exists(path_of(file), error)) vendors.insert("nvidia");
    }
    // Only /dev counts: a container sees the host's cards in /sys all the same.
    for (auto &node : names_in("/dev/dri")) {
        if (!starts_with(node, "renderD")) continue;
        Text code = read_file("/sys/class/drm/" + node + "/device/vendor").value_or("").substr(0, 6);
        if (rules["pci_vendors"].contains(code)) vendors.insert(text_of(rules["pci_vendors"], code));
    }
    Text visible = find_variable("CUDA_VISIBLE_DEVICES").value_or("0");
    if (split(visible, ' ').empty() || split(visible, ' ')[0] == "-1") vendors.erase("nvidia");
    return vendors;
}

}  // namespace choice
