// What passes between agents and models, on seeded random conversations.

#include <random>

#include "agents/builtin/agent.hpp"
#include "agents/session/transcript.hpp"
#include "agents/wire/added_words.hpp"
#include "agents/wire/allowed.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "http/client.hpp"
#include "support/support.hpp"

namespace thermite::agents {
namespace {

class Wire : public test::InFolder {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string words(std::size_t most = 8) {
    constexpr auto kPieces =
        std::to_array({"word ", "\"", "\\", "\n\n", "data: [DONE]", "é", "{", "}", "\r\n"});
    std::string text = "x";
    for (std::size_t i = below(most); i > 0; --i) text += kPieces.at(below(kPieces.size()));
    return text;
  }

  std::vector<ToolCall> calls(std::size_t count) {
    std::vector<ToolCall> made(count);
    for (ToolCall& call : made) call = {fmt::format("call_{}", random_()), "edit", dump({{"text", words()}})};
    return made;
  }

  Conversation conversation(std::size_t most_words = 8) {
    Conversation made{words(), {{Speaker::user, words()}}, {{"edit", words(), {{"type", "object"}}}}, 100};
    for (std::size_t i = below(8); i > 0; --i) {
      const Turn turn{Speaker::assistant, words(), calls(below(3))};
      made.turns.push_back(turn);
      for (const ToolCall& call : turn.calls)
        made.turns.push_back({Speaker::tool, words(most_words), {}, call.id});
      if (turn.calls.empty()) made.turns.push_back({Speaker::user, words()});
    }
    return made;
  }

  // Replaces one value somewhere with one of another type.
  void damage(Json& value) {
    if (value.is_structured() && !value.empty() && below(5) > 0)
      return damage(*std::next(value.begin(), below(value.size())));
    value = Json::parse(R"([null, -1, 1e300, "", "x", true, [], [1], {}, {"type": 1}])").at(below(10));
  }

  static std::string plain(const Conversation& asked) { return dump(chat_dialect().write_request(asked)); }
  static std::string plain(const Reply& reply) { return dump(chat_dialect().write_reply("", reply, {})); }

  const std::array<const Dialect*, 3> dialects_{&chat_dialect(), &responses_dialect(), &messages_dialect()};
  std::mt19937 random_{1};
};

TEST_F(Wire, AConversationSurvivesEveryApi) {
  for (int round = 0; round < 200; ++round) {
    const Conversation asked = conversation();
    for (const Dialect* dialect : dialects_)
      ASSERT_EQ(plain(dialect->read_request(dialect->write_request(asked))), plain(asked)) << dialect->path();
  }
}

TEST_F(Wire, AReplySurvivesEveryApiWholeOrStreamedInAnyPieces) {
  for (int round = 0; round < 200; ++round) {
    const std::string first = words();
    const std::string second = words();
    Reply reply;
    reply.text = first + second;
    reply.calls = calls(below(3));
    reply.usage = {1, 7, 5, 3};
    reply.was_cut = below(4) == 0;
    for (const Dialect* dialect : dialects_) {
      ASSERT_EQ(plain(dialect->read_reply(dialect->write_reply("id", reply, {}))), plain(reply))
          << dialect->path();
      std::string stream = dialect->begin("id") + ": ping\n\n" + dialect->write_text("id", first, true) +
                           dialect->write_text("id", second, false) + dialect->finish("id", reply, {});
      if (below(2) == 0) stream = replace_all(stream, "\n", "\r\n");
      Reply read;
      std::string passed_on;
      http::EventReader reader;
      for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
        reader.add(stream.substr(at, size = 1 + below(40)),
                   [&](std::string_view whole, const std::string& data) {
                     passed_on += whole;
                     dialect->read_event(parse_object(data), read);
                   });
      }
      ASSERT_TRUE(read.is_whole && passed_on == stream);
      ASSERT_EQ(plain(read), plain(reply)) << dialect->path();
    }
  }
}

TEST_F(Wire, NoShapeOfRequestOrReplyThrows) {
  for (int round = 0; round < 1000; ++round) {
    const Dialect& dialect = *dialects_.at(round % 3);
    Reply reply;
    reply.calls = calls(2);
    Json request = dialect.write_request(conversation());
    Json answer = dialect.write_reply("id", reply, {});
    for (Json* object : {&request, &answer}) damage(*std::next(object->begin(), below(object->size())));
    EXPECT_NO_THROW({
      for (const Dialect* other : dialects_) other->write_request(dialect.read_request(request));
      ollama_dialect().write_request(dialect.read_request(request));
      ollama_dialect().read_reply(answer);
      KeptFields kept;
      reply.want_back("phase", "x");
      kept.remember(reply);
      dialect.give_back(request, kept);
      AddedWords added;
      added.add("news");
      added.place(dialect, request, true);
      dialect.address(request, {.model = "anthropic/claude"});
      dialect.read_reply(answer);
      dialect.read_event(answer, reply);
    }) << dump(request)
       << dump(answer);
  }
  EXPECT_TRUE(
      parse_object("{\"a\":" + std::string(100'000, '[') + std::string(100'000, ']') + "}").is_null());
}

TEST_F(Wire, NoRequestMakesTheProviderFetchAnything) {
  const auto check = [](const std::string& part) {
    Json request = Json::parse(R"({"messages": [{"content": [)" + part + "]}]}");
    keep_inline(request);
  };
  for (const char* part : {R"({"image_url": {"url": "http://x"}})", R"({"image_url": "//x"})",
                           R"({"file": {"file_data": "https://x"}})", R"({"file_id": "f"})",
                           R"({"type": "tool_result", "content": [{"source": {"url": "http://x"}}]})",
                           R"({"type": "item_reference"})"})
    EXPECT_THROW(check(part), BadInput) << part;
  for (const char* part : {R"({"image_url": {"url": "data:image/png;base64,AA"}})", R"({"text": "http://x"})",
                           R"({"type": "tool_use", "input": {"url": "http://x"}})"})
    EXPECT_NO_THROW(check(part)) << part;
}

TEST_F(Wire, AChatProvidersReasoningIsCountedAndGivenBack) {
  Reply reply;
  chat_dialect().read_event(
      Json::parse(
          R"({"choices": [{"delta": {"reasoning_content": "hm", "tool_calls": [{"id": "a.b:0", "extra_content": "signed"}]}}],
      "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}})"),
      reply);
  EXPECT_EQ(reply.usage.output, 105);
  KeptFields kept;
  kept.remember(reply);
  // Through an agent that speaks another API.
  const Json theirs =
      messages_dialect().write_request({.turns = {{Speaker::assistant, "\n\n", reply.calls}}});
  EXPECT_EQ(theirs["messages"][0]["content"][0]["id"], "a_b_0");
  Json next = chat_dialect().write_request(messages_dialect().read_request(theirs));
  chat_dialect().give_back(next, kept);
  const Json& message = next["messages"][0];
  EXPECT_TRUE(message["reasoning_content"] == "hm" && message["tool_calls"][0]["extra_content"] == "signed")
      << message;
}

TEST_F(Wire, OnlyKnownToolsAndFieldsReachAProviderWhereverTheyAreDeclared) {
  const std::vector<std::pair<const Dialect*, const char*>> requests{
      {&responses_dialect(),
       R"({"future": "BAD", "tool_choice": {"type": "BAD"}, "tools": [{"type": "tool_search", "name": "BAD"}],
        "input": [{"type": "additional_tools", "tools": [{"type": "mcp", "server_url": "BAD"},
                    {"type": "namespace", "tools": [{"type": "BAD"}, {"type": "function", "name": "good"}]}]},
                  {"type": "additional_tools", "id": "BAD", "tools": [{"type": "web_search"}]},
                  {"type": "tool_search_output", "tools": [{"type": "BAD"}, {"type": "custom", "name": "good"}]}]})"},
      {&messages_dialect(),
       R"({"fallbacks": ["BAD"], "context_management": {"edits": [{"type": "compact_BAD"}]},
        "tools": [{"type": "web_fetch_BAD", "input_schema": {}}, {"name": "good", "input_schema": {}}],
        "messages": [{"role": "system", "content": [
          {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"type": "BAD", "input_schema": {}}}},
          {"type": "tool_use", "input": {"tools": ["good"]}}]}]})"},
      {&chat_dialect(),
       R"({"search_parameters": "BAD", "extra_body": {"google": "BAD"}, "tool_choice": {"type": "allowed_tools", "allowed_tools": {"tools": [{"type": "BAD"}]}},
        "tools": [{"type": "openrouter:BAD"}, {"type": "function", "function": {"name": "good"}}],
        "messages": [{"role": "system", "tools": [{"type": "BAD"}], "content": "good"}]})"}};
  for (const auto& [dialect, text] : requests) {
    Json request = Json::parse(text);
    dialect->address(request, {});
    const std::string sent = dump(request);
    EXPECT_EQ(sent.find("BAD"), std::string::npos) << sent;
    EXPECT_NE(sent.find("good"), sent.rfind("good")) << sent;
  }
}

TEST_F(Wire, AddedWordsAreInEachRequestOnceAndNeverChangeWhatCameBefore) {
  for (int round = 0; round < 150; ++round) {
    const Dialect& dialect = *dialects_.at(round % 3);
    const Conversation whole = conversation();
    AddedWords added;
    std::size_t told = 0;
    std::string before;
    for (std::size_t turns = 1; turns <= whole.turns.size(); ++turns) {
      if (turns < whole.turns.size() && whole.turns[turns].speaker != Speaker::assistant) continue;
      if (below(2) == 0) added.add(fmt::format("<news {}>", ++told));
      Conversation asked = whole;
      asked.turns.resize(turns);
      Json request = dialect.write_request(asked);
      added.place(dialect, request, true);
      const std::string now = dump(chat_dialect().write_request(dialect.read_request(request))["messages"]);
      ASSERT_TRUE(now.starts_with(before)) << before << "\n" << now;
      before = now.substr(0, now.size() - 1);
      ASSERT_EQ(std::ranges::count(now, '<'), told) << now;
    }
  }
}

TEST_F(Wire, AfterASummaryAddedWordsSayThatTheyAreOld) {
  AddedWords added;
  added.add("news");
  for (const std::string first : {"The brief", "A summary"}) {
    Json request{{"messages", Json::array({{{"role", "user"}, {"content", first}}})}};
    added.place(chat_dialect(), request, true);
    EXPECT_EQ(dump(request).find("said earlier") != std::string::npos, first == "A summary") << request;
  }
}

TEST_F(Wire, ToolsInANamespaceAndFreeformOnesComeBackAsTheyWent) {
  const Conversation asked = responses_dialect().read_request(Json::parse(
      R"({"tools": [{"type": "namespace", "name": "mcp__x", "tools": [{"type": "function", "name": "go"}]}, {"type": "custom", "name": "patch"}]})"));
  Reply reply;
  reply.calls = {{"1", asked.tools.at(0).name, "{}"}, {"2", "patch", R"({"input": "a\nb"})"}};
  const Json output = responses_dialect().write_reply("id", reply, asked)["output"];
  EXPECT_TRUE(output[0]["namespace"] == "mcp__x" && output[0]["name"] == "go") << output;
  EXPECT_TRUE(output[1]["type"] == "custom_tool_call" && output[1]["input"] == "a\nb") << output;
}

TEST_F(Wire, AShortenedConversationFitsAndKeepsItsBriefAndEachCallsResult) {
  for (int round = 0; round < 100; ++round) {
    Conversation asked = conversation(300);
    const std::string brief = asked.turns.front().text;
    fit_conversation(asked, 4000);
    EXPECT_LE(plain(asked).size(), 4000);
    EXPECT_EQ(asked.turns.front().text, brief);
    std::vector<std::string> called;
    std::vector<std::string> answered;
    for (const Turn& turn : asked.turns) {
      for (const ToolCall& call : turn.calls) called.push_back(call.id);
      if (turn.speaker == Speaker::tool) answered.push_back(turn.call_id);
    }
    EXPECT_EQ(called, answered);
  }
}

TEST_F(Wire, ACallIsFoundAmidOtherWords) {
  const std::vector<Tool> tools{{"edit"}};
  const std::optional<ToolCall> call = find_call_in_text(R"(In f() { x; } I use {"name": "edit",
      "arguments": {"new_text": "\"}"}} and stop. })",
                                                         tools);
  ASSERT_TRUE(call);
  EXPECT_EQ(call->arguments, R"({"new_text":"\"}"})");
  EXPECT_FALSE(find_call_in_text(R"({"name": "edit", "arguments": {})", tools));
  EXPECT_FALSE(find_call_in_text(R"({"name": )" + std::string(100'000, '['), tools));
}

TEST_F(Wire, ATranscriptIsBoundedPagedAndPruned) {
  Secrets secrets;
  secrets.add("the-real-key");
  const fs::path file = transcript_file(folder(), 1);
  Transcript transcript(file, secrets);
  transcript.add(EntryKind::said, "a task-0123456789012345678901234 with the-real-key");
  for (int i = 0; i < 300; ++i) transcript.add(EntryKind::output, std::string(100'000, 'x'));
  EXPECT_LT(fs::file_size(file), 17 * kMiB);
  const TranscriptPage first = read_transcript(file, 0, 1);
  EXPECT_EQ(first.entries.at(0)["text"], "a task-0123456789012345678901234 with [secret]");
  EXPECT_TRUE(first.has_more && read_transcript(file, first.end, 1000).entries.size() < 20);
  prune_transcripts(folder(), 0, 0);
  EXPECT_TRUE(fs::exists(file));
  fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(2));
  prune_transcripts(folder(), 1e6, kGiB);
  EXPECT_TRUE(fs::exists(file));
  prune_transcripts(folder(), 1e6, kMiB);
  EXPECT_FALSE(fs::exists(file));
}

}  // namespace
}  // namespace thermite::agents
