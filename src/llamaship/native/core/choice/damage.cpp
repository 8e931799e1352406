#include "damage.hpp"

#include <array>
#include <cmath>
#include <fstream>

#include "installation.hpp"

namespace choice {

// FIPS 180-4. libggml links with no library that has it.
class Sha256 {
   public:
    // Its constants are the fractions of the square and cube roots of the first primes.
    Sha256() {
        auto fraction = [](double root) { return static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32)); };
        for (unsigned number = 2, primes = 0; primes < rounds.size(); number++) {
            unsigned divisor = 2;
            while (number % divisor) divisor++;
            if (divisor < number) continue;
            if (primes < state.size()) state[primes] = fraction(std::sqrt(number));
            rounds[primes++] = fraction(std::cbrt(number));
        }
    }

    Text of(std::istream &file) {
        uint64_t bits = 0;
        Text block(64, '\0');
        for (; file.read(block.data(), block.size()); bits += 512) add(block.data());
        bits += 8 * file.gcount();
        block.resize(file.gcount());
        block += '\x80';
        while (block.size() % 64 != 56) block += '\0';
        for (int shift = 56; shift >= 0; shift -= 8) block += static_cast<char>(bits >> shift);
        for (size_t at = 0; at < block.size(); at += 64) add(block.data() + at);
        char text[65];
        for (size_t i = 0; i < state.size(); i++) snprintf(text + 8 * i, 9, "%08x", state[i]);
        return text;
    }

   private:
    static uint32_t turn(uint32_t word, int bits) { return word >> bits | word << (32 - bits); }

    void add(const char *block) {
        std::array<uint32_t, 64> words = {};
        for (int i = 0; i < 64; i++) words[i / 4] = words[i / 4] << 8 | static_cast<uint8_t>(block[i]);
        for (int i = 16; i < 64; i++) {
            const uint32_t early = words[i - 15], late = words[i - 2];
            words[i] = words[i - 16] + (turn(early, 7) ^ turn(early, 18) ^ early >> 3) + words[i - 7] + (turn(late, 17) ^ turn(late, 19) ^ late >> 10);
        }
        auto next = state;
        for (int i = 0; i < 64; i++) {
            const auto [a, b, c, d, e, f, g, h] = next;
            const uint32_t first = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + rounds[i] + words[i];
            const uint32_t second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            next = {first + second, a, b, c, d + first, e, f, g};
        }
        for (size_t i = 0; i < state.size(); i++) state[i] += next[i];
    }

    std::array<uint32_t, 8> state;
    std::array<uint32_t, 64> rounds;
};

Text with_damage(const Text &message) try {
    const Installation installation;
    Texts damaged;
    for (const Json &group : {Json::array({installation.core}), installation.modules, installation.gpu_modules}) {
        for (auto &descriptor : group) {
            for (auto &file : descriptor.at("files").items()) {
                // An application may leave out headers, licences and the files for build systems.
                const Text folder = file.key().substr(0, file.key().rfind('/'));
                if (folder != "lib" && folder != "share") continue;
                const Text path = installation.layout.path(file.key());
                std::ifstream content(path_of(path), std::ios::binary);
                if (Sha256().of(content) != file.value()) damaged.push_back(path);
            }
        }
    }
    if (damaged.empty()) return message;
    return installation.rules.say("damaged", {{"files", join(damaged, ", ")}}) + " That may be why: " + message;
} catch (const std::exception &) {
    return message;
}

}  // namespace choice
