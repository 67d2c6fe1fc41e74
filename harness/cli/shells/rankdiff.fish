# fish completion for rankdiff. The program knows its own commands and flags.
function __rankdiff_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l lines (command $words[1] --complete $words[2..] "$typed" 2>/dev/null)
    if test "$lines" = :files
        set -l head (string match --regex -- '^.*=' "$typed")
        for path in (__fish_complete_path (string replace --regex -- '^.*=' '' "$typed"; or true))
            printf '%s%s\n' "$head" $path
        end
    else
        string join \n -- $lines
    end
end
complete --command rankdiff --no-files --arguments '(__rankdiff_complete)'
