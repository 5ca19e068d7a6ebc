function __thermited_offers
    command thermited complete (commandline --current-process --cut-at-cursor | string join ' ') 2>/dev/null
end
complete --command thermited --condition 'count (__thermited_offers)' --no-files --arguments '(__thermited_offers)'
