// Runs for some CPU-seconds through many deep and different stacks.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

static std::vector<std::string> make_lines(std::mt19937 &random)
{
    std::vector<std::string> lines;
    for (int i = 0; i < 200; i++) {
        std::ostringstream line;
        line << "user" << random() % 997 << "@host" << random() % 31 << ".test " << random() % 600;
        lines.push_back(line.str());
    }
    return lines;
}

static size_t tally(std::vector<std::string> lines)
{
    const std::regex shape(R"((\w+)@([a-z]+\d*)\.(test|example) (\d{1,3}))");
    std::map<std::string, std::vector<int>> by_host;
    std::stable_sort(lines.begin(), lines.end());
    for (const std::string &line : lines)
        if (std::smatch match; std::regex_match(line, match, shape))
            by_host[match[2]].push_back(std::stoi(match[4]));
    return by_host.size();
}

int main(int argc, char **argv)
{
    std::mt19937 random(1);
    size_t total = 0;
    const double seconds = argc > 1 ? std::atof(argv[1]) : 1;
    while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC)
        total += tally(make_lines(random));
    return total == 0;
}
