#include "agents/session/endpoint.hpp"

#include <algorithm>

#include "agents/session/codes.hpp"
#include "agents/session/context.hpp"
#include "base/text.hpp"

namespace thermite::agents {

AgentEndpoint::AgentEndpoint(const SessionContext& context, Fd socket)
    : context_(context),
      gateway_(context),
      toolbox_(toolbox_for(context)),
      server_(std::move(socket), [this](const http::Request& request, http::Responder& responder) {
        answer(request, responder);
      }) {}

void AgentEndpoint::answer(const http::Request& request, http::Responder& responder) {
  context_.liveness.note_sign();
  if (const std::optional<http::Address> to = http::proxy_target(request))
    return forward(request, *to, responder);
  const std::shared_ptr<void> busy = context_.liveness.while_busy();
  if (gateway_.serve(request, responder)) return;
  if (request.path() != "/mcp") {
    return responder.send(http::problem(
        404, context_.order.model ? "here are only /mcp, /v1/chat/completions, /v1/responses and /v1/messages"
                                  : "here is only /mcp, since this lane has no model behind the gateway"));
  }
  if (request.method != "POST") return responder.send(http::problem(405, "this takes POST"));
  were_tools_reached_ = true;
  http::Request clean = request;
  clean.body = context_.secrets.removed_from(request.body);
  const std::scoped_lock lock(one_tool_at_a_time_);
  responder.pause(0);
  http::Response response = context_.daemon.answer_mcp(clean, toolbox_);
  const Session session = context_.stored_session();
  if (session.outcome) response.headers.emplace_back(kOutcomeHeader, name_of(session.outcome));
  responder.send(response);
}

void AgentEndpoint::forward(const http::Request& request, const http::Address& to,
                            http::Responder& responder) {
  const std::string address = http::format_address(to.host, to.port.value_or(0));
  if (std::ranges::count(split(context_.order.lane.hosts, ','), address) == 0) {
    const std::string refusal = fmt::format("{} is not among the lane's hosts", in_quotes(address));
    context_.transcript.add(EntryKind::note, refusal);
    return responder.send(http::problem(403, refusal));
  }
  responder.forward(request, to);
}

}  // namespace thermite::agents
