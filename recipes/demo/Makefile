# GMM-HMMs on a small synthetic corpus. It shows the commands at work, and says nothing about real speech.

OUT = exp/demo
TITLE = Demo on synthetic audio, not real speech
FOLDS = 3
BREAKDOWNS = gender,speaker

include $(dir $(lastword $(MAKEFILE_LIST)))../gmm-folds.mk

all: | notice
.PHONY: notice
notice: $(OUT)/report.html $(OUT)/results.txt
	@echo; echo "These results are on synthetic audio, and say nothing about real speech."
	@echo "For a real answer, give a recording of your own: make demo AUDIO=call.wav"; echo

$(OUT)/all.csv:
	emo-synth $(OUT)/wav -o $@
