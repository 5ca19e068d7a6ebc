thermite_library(agents
  SOURCES session_threads.cpp builtin/agent.cpp builtin/local_tools.cpp
          lanes/auditor.cpp lanes/brief.cpp lanes/duties.cpp lanes/ideas.cpp lanes/instructions.cpp lanes/lane_scheduler.cpp
          lanes/lines.cpp lanes/model_choice.cpp lanes/model_routing.cpp lanes/orders.cpp lanes/sessions.cpp lanes/settings.cpp
          lanes/spending.cpp lanes/supervisor.cpp lanes/tasks.cpp lanes/tuner.cpp
          session/checkout.cpp session/endpoint.cpp session/gateway.cpp session/kit_draft.cpp session/login.cpp
          session/output.cpp session/programs.cpp session/provider.cpp session/runner.cpp session/runtimes.cpp
          session/secrets.cpp session/toolbox.cpp session/transcript.cpp session/loan_tools.cpp
          wire/added_words.cpp wire/allowed.cpp wire/chat.cpp wire/conversation.cpp wire/messages.cpp wire/ollama.cpp
          wire/responses.cpp wire/kept_fields.cpp
  USES campaign http
  LINKS Threads::Threads)
thermite_embed(thermite_agents kit_manual ${PROJECT_SOURCE_DIR}/docs/kits.md)
