package main

import (
	"text/template"

	"github.com/urfave/cli/v2"

	"github.com/weftsim/weft/internal/textfile"
)

// completionScripts are made from the table of commands, so that a shell never
// has to run weft on a line that is half typed. A line without a command word
// gets the flags of run, and any other word is taken for a file.
const completionScripts = `
{{- define "bash" -}}
_weft() {
	local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
	[[ $command == -* ]] && command=run
	if [[ $word == -* ]]; then
		case $command in
		{{- range .}}
		{{.Name}}) choices='--help{{range .Flags}}{{range $i, $name := .Names}} {{if and (eq $i 0) (gt (len $name) 1)}}-{{end}}-{{$name}}{{end}}{{end}}' ;;
		{{- end}}
		esac
	elif ((COMP_CWORD == 1)); then
		choices='{{range .}}{{.Name}} {{end}}'
	fi
	COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _weft weft
{{end}}

{{- define "zsh" -}}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
autoload -Uz bashcompinit && bashcompinit
{{template "bash" .}}
{{- end}}

{{- define "fish" -}}
function __weft_command_is
	set -l words (commandline -opc) -
	test (string replace -r -- '^-.*' run $words[2]) = $argv[1]
end
complete -c weft -f -n 'test (count (commandline -opc)) = 1' -a '{{range .}}{{.Name}} {{end}}'
{{- range .}}
complete -c weft -n '__weft_command_is {{.Name}}' -l help
	{{- range .Flags}}{{range $i, $name := .Names}} {{if and (eq $i 0) (gt (len $name) 1)}}-l{{else}}-o{{end}} {{$name}}{{end}}{{end}}
{{- end}}
{{end}}`

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands and flags in a shell",
		UsageText: "weft completion bash|zsh|fish",
		Description: `Example, for ~/.bashrc, ~/.zshrc and ~/.config/fish/config.fish:
   eval "$(weft completion bash)"
   eval "$(weft completion zsh)"
   weft completion fish | source`,
		Action: writeCompletion,
	}
}

func writeCompletion(c *cli.Context) error {
	shells := []string{"bash", "zsh", "fish"}
	name, err := soleArgument(c, "bash, zsh or fish")
	if err != nil {
		return err
	}
	shell, err := textfile.Keyword(name, shells, "a shell")
	if err != nil {
		return err
	}
	scripts := template.Must(template.New("").Parse(completionScripts))
	// The running app has gained the library's own help entries.
	return runError(scripts.ExecuteTemplate(c.App.Writer, shells[shell], newApp().Commands))
}
