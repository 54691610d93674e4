# Cross-validates GMM-HMMs over speakers. The recipe gives TITLE, FOLDS and a rule for $(OUT)/all.csv.

KIND = MFCC_E_D_A
BY = emotion
STATES = 3
TOPOLOGY = left-to-right
BACKGROUND = optional
MIXTURES = 16
PASSES = 5
SETTINGS += TITLE FOLDS KIND BY STATES TOPOLOGY BACKGROUND MIXTURES PASSES

include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

NUMBERS := $(shell seq 0 $$(($(FOLDS) - 1)))
SCORES := $(NUMBERS:%=$(OUT)/fold%/scores.csv)

all: $(OUT)/results.txt $(OUT)/results.json $(OUT)/report.html
	@cat $<
	@echo; echo "The report is $(OUT)/report.html"

$(OUT)/all.h5: $(OUT)/all.csv $(call settings,KIND)
	emo-featx $< --kind "$$KIND" -o $@

$(OUT)/fold%/train.h5: $(OUT)/all.h5 $(call settings,FOLDS)
	@mkdir -p $(@D)
	emo-select $< --fold $*/"$$FOLDS" --invert -o $@

$(OUT)/fold%/init.h5: $(OUT)/fold%/train.h5 $(call settings,BY STATES TOPOLOGY BACKGROUND)
	emo-hinit $< --by "$$BY" --states "$$STATES" --topology "$$TOPOLOGY" --background "$$BACKGROUND" -o $@

$(OUT)/fold%/hmm.h5: $(OUT)/fold%/init.h5 $(OUT)/fold%/train.h5 $(call settings,MIXTURES PASSES)
	emo-herest $< $(@D)/train.h5 --mixtures "$$MIXTURES" --passes "$$PASSES" -o $@

$(OUT)/fold%/scores.csv: $(OUT)/fold%/hmm.h5
	emo-select $(OUT)/all.h5 --fold $*/"$$FOLDS" | emo-decode $< - -o $@

$(OUT)/results.txt: $(SCORES)
	emo-results $(SCORES) -o $@

$(OUT)/results.json: $(SCORES)
	emo-results $(SCORES) --json --by speaker -o $@

$(OUT)/report.html: $(SCORES) $(call settings,TITLE)
	emo-results $(SCORES) --by $(BREAKDOWNS) --title "$$TITLE" --html $@ > /dev/null
