package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestHelpPutsEveryFlagUnderItsTopic(t *testing.T) {
	headingOrFlag := regexp.MustCompile(`(?m)^   (?:([A-Z].*)|--([\w-]+))`)
	shown := map[string]bool{}
	for _, command := range commandsWithTopics() {
		var help strings.Builder
		runApp([]string{"weft", command, "--help"}, &help, &help)
		_, options, _ := strings.Cut(help.String(), "OPTIONS:")
		if count := strings.Count(options, "--help, -h"); count != 1 {
			t.Errorf("%s --help lists itself %d times", command, count)
		}
		heading := ""
		for _, match := range headingOrFlag.FindAllStringSubmatch(options, -1) {
			switch flag := match[2]; {
			case flag == "":
				heading = match[1]
			case flag != "help" && (heading == "" || heading != topicOf(flag)):
				t.Errorf("%s --help: --%s stands under %q, and its topic is %q", command, flag, heading, topicOf(flag))
			default:
				shown[flag] = true
			}
		}
	}
	for _, topic := range topics() {
		for _, flag := range topic.flags {
			if !shown[flag] {
				t.Errorf("%s: no command has --%s", topic.heading, flag)
			}
		}
	}
}
