#include "reports/writers/badge.h"

#include <fmt/core.h>

namespace rankdiff {

std::string badge_of(const RunVerdict& verdict) {
  struct Look {
    const char* word;
    const char* colour;
    int width;
  };
  constexpr int kNameWidth = 58;
  const Look look = verdict.only_scanned     ? Look{"scan only", "#57606a", 66}
                    : verdict.name == "ok"   ? Look{"passing", "#1a7f37", 54}
                    : verdict.name == "fail" ? Look{"failing", "#cf222e", 46}
                                             : Look{"incomplete", "#9a6700", 74};
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="20" role="img" aria-label="rankdiff: {word}">
  <title>rankdiff: {word}</title>
  <clipPath id="corners"><rect width="{whole}" height="20" rx="3"/></clipPath>
  <g clip-path="url(#corners)">
    <rect width="{left}" height="20" fill="#444d56"/>
    <rect x="{left}" width="{right}" height="20" fill="{colour}"/>
  </g>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="{name_at}" y="14">rankdiff</text>
    <text x="{word_at}" y="14">{word}</text>
  </g>
</svg>
)svg",
      fmt::arg("word", look.word), fmt::arg("colour", look.colour), fmt::arg("left", kNameWidth),
      fmt::arg("right", look.width), fmt::arg("whole", kNameWidth + look.width),
      fmt::arg("name_at", kNameWidth / 2), fmt::arg("word_at", kNameWidth + look.width / 2));
}

}  // namespace rankdiff
