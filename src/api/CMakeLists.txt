thermite_library(api
  SOURCES access.cpp call.cpp daemon.cpp dashboard.cpp documents.cpp kernel_runner.cpp machine_keeper.cpp
          machine_views.cpp markdown.cpp mcp.cpp metrics.cpp openapi.cpp operation.cpp pull_request_text.cpp
          record_views.cpp reference.cpp research_report.cpp revision.cpp router.cpp service.cpp shapes.cpp sources.cpp
          tools.cpp loans.cpp views.cpp webhooks.cpp operations/attempts.cpp operations/campaigns.cpp operations/champion.cpp
          operations/charts.cpp operations/claims.cpp operations/daemon.cpp operations/evidence.cpp
          operations/exports.cpp operations/follow.cpp operations/goals.cpp operations/history.cpp
          operations/kernels.cpp operations/kit_setups.cpp operations/knowledge.cpp operations/lanes.cpp
          operations/machines.cpp operations/models.cpp operations/pull_request.cpp operations/rigs.cpp
          operations/sessions.cpp operations/sign_in.cpp operations/submissions.cpp operations/tokens.cpp
          operations/returns.cpp operations/loans.cpp operations/worth.cpp
          model_placement.cpp model_process.cpp openai_routes.cpp own_program.cpp served_models.cpp
  USES agents
  LINKS Threads::Threads)
target_link_libraries(thermite_api PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(thermite_api PUBLIC THERMITE_VERSION="${PROJECT_VERSION}")
thermite_embed_dashboard(thermite_api)
