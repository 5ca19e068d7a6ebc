#include <gtest/gtest.h>

#include <random>

#include "serving/reply_reader.hpp"

namespace thermite::serving {

void PrintTo(const Said& said, std::ostream* out) {
  *out << "reasoning [" << said.reasoning << "] content [" << said.content << "]";
  for (const Call& call : said.calls) *out << " call " << call.name << call.arguments;
}

namespace {

constexpr ReplyForm kQwen35{CallSyntax::xml, true, true};
constexpr ReplyForm kQwen3{CallSyntax::tagged, true, false};
constexpr ReplyForm kLlama3{CallSyntax::json};

Json tools() {
  return Json::parse(
      R"([{"function": {"name": "edit", "parameters": {"$defs": {"Level": {"enum": ["None", "1"]}},
    "properties": {"level": {"$ref": "#/$defs/Level"},
    "text": {"type": "string"}, "line": {"type": "integer"}, "dry": {"type": "boolean"}, "tags": {"type": "array"},
    "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}}}}}])");
}

// The same in one piece, byte by byte and in seeded pieces, each of which is whole characters.
Said read(const ReplyForm& form, std::string_view text, const Json& offered = tools(),
          const std::vector<std::string>& stops = {}) {
  std::optional<Said> first;
  std::mt19937 random(1);
  for (const std::size_t most :
       {text.size(), std::size_t{1}, std::size_t{3}, std::size_t{7}, std::size_t{20}}) {
    ReplyReader reader(form, offered, stops);
    Said whole;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, first ? 1 + random() % most : most);
      const Said said = reader.add(piece);
      EXPECT_NO_THROW(Json(said.content + said.reasoning).dump());
      whole += said;
      rest.remove_prefix(piece.size());
    }
    whole += reader.end();
    EXPECT_EQ(whole, first.value_or(whole)) << "in pieces of " << most;
    first = whole;
  }
  return first.value_or(Said());
}

TEST(Reply, ReasoningIsPartedFromTheAnswer) {
  EXPECT_EQ(read(kQwen35, "\nIs 1 < 2? 日本\n</think>\n\nYes 🙂 </think>\n"),
            (Said{"Is 1 < 2? 日本", "Yes 🙂 </think>\n"}));
  EXPECT_EQ(read(kQwen3, "\n<think>\nHm\n</think>\n\nYes"), (Said{"Hm", "Yes"}));
  EXPECT_EQ(read(kQwen3, " <thin> or <think>"), (Said{"", " <thin> or <think>"}));
  EXPECT_EQ(read(kLlama3, "<think>No</think>"), (Said{"", "<think>No</think>"}));
  EXPECT_EQ(read(kQwen35, "Cut short </thi"), (Said{"Cut short </thi", ""}));
}

TEST(Reply, AStopStringEndsOnlyTheAnswer) {
  const Json none = Json::array();
  EXPECT_EQ(read(kQwen35, "a\nb</think>one, twö\nthree", none, {"\n", "öx"}), (Said{"a\nb", "one, twö"}));
  EXPECT_EQ(read(kLlama3, "abcabd and on", none, {"abd", ""}), (Said{"", "abc"}));
  EXPECT_EQ(read(kLlama3, "ends in ab", none, {"abd"}), (Said{"", "ends in ab"}));
  EXPECT_EQ(read(kQwen3, "x END <tool_call>{\"name\": \"edit\"}</tool_call>", tools(), {"END"}),
            (Said{"", "x "}));
  EXPECT_EQ(read(kQwen3, "<tool_call>{\"name\": \"END\"}</tool_call>", tools(), {"END"}),
            (Said{"", "", {{"END", "{}"}}}));
}

TEST(Reply, XmlCallsTakeTheirTypesFromTheSchema) {
  const auto parameter = [](const char* name, const char* value) {
    return fmt::format("<parameter={}>\n{}\n</parameter>\n", name, value);
  };
  const auto call = [](const std::string& parameters) {
    return "<tool_call>\n<function=edit>\n" + parameters + "</function>\n</tool_call>";
  };
  EXPECT_EQ(
      read(kQwen35,
           "So.\n</think>\n\nI edit.\n\n" +
               call(parameter("text", "12") + parameter("line", "12") + parameter("dry", "True")) + "\n" +
               call(parameter("tags", R"(["é", 1])") + parameter("note", "7") + parameter("other", "x y"))),
      (Said{"So.",
            "I edit.",
            {{"edit", R"({"text":"12","line":12,"dry":true})"},
             {"edit", R"({"tags":["é",1],"note":"7","other":"x y"})"}}}));
  EXPECT_EQ(read(kQwen35, "</think>" + call(parameter("text", "\n  </parameter> </tool_call>\n") +
                                            parameter("note", "None")))
                .calls,
            (std::vector<Call>{{"edit", R"({"text":"\n  </parameter> </tool_call>\n","note":null})"}}));
}

// The calls that are read when the model writes a parameter as 12.
std::vector<Call> twelve_under(const Json& root) {
  const Json offered = Json::array({{{"function", {{"name", "f"}, {"parameters", root}}}}});
  return read(kQwen35, "<tool_call><function=f><parameter=a>12</parameter></function></tool_call>", offered)
      .calls;
}

TEST(Reply, XmlCallsFindTheirTypesWhereverTheRootKeepsThem) {
  const Json text = {{"type", "string"}};
  const Json object = {{"properties", {{"a", text}}}};
  Json many(300, Json::object());
  many.push_back(object);
  for (const Json& root : {Json{{"$ref", "#/$defs/A"}, {"$defs", {{"A", object}}}},
                           Json{{"oneOf", {Json::object(), object}}}, Json{{"additionalProperties", text}},
                           Json{{"oneOf", many}}, Json{{"anyOf", {{{"$ref", "#/anyOf/0"}}, object}}}})
    EXPECT_EQ(twelve_under(root), (std::vector<Call>{{"f", R"({"a":"12"})"}})) << root;
}

TEST(Reply, XmlCallsFindTheirTypesHoweverAReferenceIsWritten) {
  Json root = Json::parse(R"({"type": "string", "anyOf": [{}, {"type": "string"}]})");
  for (const char* name : {"Id<T> é", "a/b", "a~b", "~1", "a+b", "100%", "7"})
    root["$defs"][name] = {{"type", "string"}};
  const auto through = [&](const char* reference) {
    root["properties"]["a"] = {{"$ref", reference}};
    return twelve_under(root);
  };
  for (const char* sound :
       {"#", "#/anyOf/1", "#/$defs/Id<T> é", "#/%24defs/Id%3CT%3E%20%C3%A9", "#/$defs/a~1b", "#/$defs/a~0b",
        "#/$defs/a~b", "#/$defs/~01", "#/$defs/a+b", "#/$defs/100%25", "#/$defs/100%", "#/$defs/7"})
    EXPECT_EQ(through(sound), (std::vector<Call>{{"f", R"({"a":"12"})"}})) << sound;
  for (const char* broken : {"", "#/anyOf/2", "#/$defs/a/b", "other.json#/$defs/7", "#/properties/a"})
    EXPECT_EQ(through(broken), (std::vector<Call>{{"f", R"({"a":12})"}})) << broken;
}

TEST(Reply, AnXmlCallMayEndTheReasoningAndNameAChoiceThatLooksLikeJson) {
  for (const std::string level : {"None", "1"}) {
    EXPECT_EQ(read(kQwen35, "So.\n<tool_call><function=edit><parameter=level>" + level +
                                "</parameter></function></tool_call>"),
              (Said{"So.", "", {{"edit", dump({{"level", level}})}}}));
  }
}

TEST(Reply, JsonCallsKeepTheirOrderAndMayHoldTheirEndTag) {
  EXPECT_EQ(read(kQwen3,
                 "<tool_call>\n{\"name\": \"edit\", \"arguments\": {\"z\": \"</tool_call>\", \"a\": "
                 "1}}\n</tool_call>\n"),
            (Said{"", "", {{"edit", R"({"z":"</tool_call>","a":1})"}}}));
  EXPECT_EQ(read(kQwen3, R"(<tool_call>{"name": "edit", "arguments": "{\"a\": 1}"})").calls,
            (std::vector<Call>{{"edit", R"({"a":1})"}}));
  EXPECT_EQ(read(kLlama3, R"( {"name": "edit", "parameters": {"line": 2}})"),
            (Said{"", "", {{"edit", R"({"line":2})"}}}));
}

TEST(Reply, WhatIsNoCallStaysWholeAsContent) {
  for (const char* text :
       {R"({"name": "Ada"})", R"({"name": "edit", "parameters": {)", "  ", R"(See {"name": "edit"})"})
    EXPECT_EQ(read(kLlama3, text), (Said{"", text}));
  for (const std::string& text :
       {std::string("Now:\n<tool_call>\n{\"name\": \"edit\", \"argu"),
        std::string("<tool_call>no</tool_call> more"),
        "<tool_call>" + std::string(2000, '[') + "</tool_call>", std::string("a <tool_ca")})
    EXPECT_EQ(read(kQwen3, text), (Said{"", text}));
  const std::string call = R"(<tool_call>{"name": "edit"}</tool_call>)";
  EXPECT_EQ(read(kQwen3, call, Json::array()), (Said{"", call}));
}

}  // namespace
}  // namespace thermite::serving
