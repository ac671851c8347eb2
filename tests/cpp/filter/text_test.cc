#include "filter/text.h"

#include "filter/predicate.h"
#include "support.h"

namespace nearmost::test {
namespace {

TEST(FilterText, FindsWhereUtf8StopsBeingValid) {
  EXPECT_TRUE(is_utf8("aé中😀"));
  for (const char* bad : {"\x80", "\xC0\x80", "\xE4\xB8", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    EXPECT_EQ(utf8_prefix(std::string("é") + bad), 2);
  }
}

TEST(FilterText, ReadsIso8601Times) {
  EXPECT_EQ(parse_timestamp("1970-01-02"), 86'400'000'000);
  EXPECT_EQ(parse_timestamp("1970-01-01T00:00:01.25Z"), 1'250'000);
  EXPECT_EQ(parse_timestamp("1970-01-01 01:30+01:30"), 0);
  EXPECT_EQ(parse_timestamp("1969-12-31T23:59:59.999999000"), -1);
  EXPECT_EQ(parse_timestamp("1970-01-01T00:00-0100"), 3'600'000'000);
  for (const char* bad : {"", "1970", "2023-02-29", "1970-01-01T24:00", "1970-01-01T00:00:00.",
                          "1970-01-01T00:00:00.0000001", "1970-01-01x", "1970-1-1"}) {
    EXPECT_EQ(parse_timestamp(bad), std::nullopt) << bad;
  }
}

TEST(FilterText, AnyMutationOfAFilterParsesOrIsRejectedAtAPlace) {
  const std::vector<Field> columns = {{.name = "n"},
                                      {.name = "s", .type = Type::string},
                                      {.name = "t", .type = Type::timestamp, .array = true}};
  const std::string good =
      "NOT (n BETWEEN -1 AND 20 /* c */ OR s NOT LIKE 'é\\'%_') AND n IN (1, :p) -- c\n"
      "OR t CONTAIN_ALL ('2020-01-01T10:00:00.5+02:00') OR array_length(t) <> 1 AND s IS NULL";
  const Document params = {{"p", 3}};
  EXPECT_FALSE(bind_filter({good, params}, columns).identity.empty());
  Random random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = good.substr(0, 1 + random.below(good.size()));
    text[random.below(text.size())] = good[random.below(good.size())];
    try {
      bind_filter({text, params}, columns);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::invalid_argument) << text;
      ASSERT_THAT(error.what(), testing::HasSubstr("at byte ")) << text;
    }
  }
}

}  // namespace
}  // namespace nearmost::test
