// A request for a chat completion on the first line, and then what a model writes.

#include "base/text.hpp"
#include "base/values.hpp"
#include "fuzz/targets.hpp"
#include "serving/reply_reader.hpp"
#include "serving/request.hpp"

namespace thermite::fuzz {
namespace {

using namespace serving;

Said read_in_pieces(ReplyReader reader, std::string_view text, std::size_t size) {
  Said whole;
  for (std::size_t at = 0; at < text.size(); at += size) whole += reader.add(text.substr(at, size));
  return whole += reader.end();
}

bool accepts(std::string_view input) try {
  const Json request = parse_object(take_line(input));
  if (request.is_null()) return false;
  const ReplyOptions options = read_options(request, {}, 100);
  const Vocabulary vocabulary = with(Vocabulary(), &Vocabulary::bytes, std::vector<std::string>(100, "a"));
  std::vector<float> logits(100, 1);
  require(Picker(vocabulary, options.rules, "").pick(logits) < 100, "a token is within the vocabulary");
  for (const CallSyntax syntax : {CallSyntax::json, CallSyntax::tagged, CallSyntax::xml}) {
    const ReplyReader reader({syntax, syntax != CallSyntax::json, syntax == CallSyntax::xml}, options.tools,
                             options.stops);
    const Said whole = read_in_pieces(reader, input, input.size());
    require(read_in_pieces(reader, input, 1) == whole && read_in_pieces(reader, input, 5) == whole,
            "the pieces make no difference");
    for (const Call& call : whole.calls)
      require(Json::parse(call.arguments).is_object(), "arguments are an object");
    if (syntax == CallSyntax::json && whole.calls.empty() && options.stops.empty())
      require(whole.content == input, "nothing is lost");
  }
  return true;
} catch (const BadInput&) {
  return false;
}

std::vector<std::string> seeds() {
  const std::string request =
      R"({"temperature": 0.7, "top_k": 5, "top_p": 0.9, "min_p": 0, "seed": 3, "max_tokens": 9, "logit_bias": {"7": -100}, )"
      R"("stream": true, "stream_options": {"include_usage": true}, "tools": [{"function": {"name": "f", "parameters": )"
      R"({"properties": {"a": {"$ref": "#/propertie%73/b/anyOf/1"}, "b": {"anyOf": [{"type": "number"}, {"type": "string"}]}}}}}])";
  return {request +
              "}\nHm "
              "é</think>\n\nSo\n<tool_call>\n<function=f>\n<parameter=a>\n1\n</parameter>\n<parameter=b>\n2\n"
              "</parameter>\n</function>\n</tool_call>",
          request +
              ", \"stop\": [\"END\", \"\\n\\n\"]}\n<think>a</think><tool_call>{\"name\": \"f\", "
              "\"arguments\": {}}</tool_call> END",
          request + "}\n{\"name\": \"f\", \"parameters\": {\"a\": [1]}}"};
}

}  // namespace

const Target kReplies{"replies", accepts, seeds};

}  // namespace thermite::fuzz
