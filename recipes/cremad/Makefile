# GMM-HMMs on CREMA-D, in five folds of speakers. CORPUS=dir is the folder that holds AudioWAV.
# The target `hybrid` runs the best hybrids on the same folds: one from random weights for each of CONTEXTS, a
# pre-trained one for each of PRETRAINED, and their ensemble. The target `tenth` fine-tunes on a tenth of the
# training speakers, with and without pre-training on them all. listeners.mk has the targets for ratings and votes.

OUT = exp/cremad
TITLE = GMM-HMMs on CREMA-D
FOLDS = 5
BREAKDOWNS = level,text

NETWORK_KIND = FBANK+PITCH:filters=30,window=30,shift=20
NETWORK_STATES = 1
NETWORK_BACKGROUND = none
CONTEXTS = 37
PRETRAINED = 37
LAYERS = 2x256
VALID_SPEAKERS = 8
# Further options, for both trainers and for emo-finetune alone.
DESCENT =
TUNING =
ENCODER = openai/whisper-small
PYTHON = python3
SETTINGS = CORPUS NETWORK_KIND NETWORK_STATES NETWORK_BACKGROUND CONTEXTS PRETRAINED LAYERS VALID_SPEAKERS DESCENT TUNING JOBS
SETTINGS += ENCODER PYTHON

ifndef CORPUS
$(error Pass CORPUS=dir, a copy of https://github.com/CheyneyComputerScience/CREMA-D with its audio)
endif

include $(dir $(lastword $(MAKEFILE_LIST)))../gmm-folds.mk

$(OUT)/all.csv: $(call settings,CORPUS) $(call changes_in,$(CORPUS),$(OUT)/all.csv)
	emo-prep cremad "$$CORPUS" -o $@

$(foreach name,CONTEXTS PRETRAINED,$(call check_name,$(name),' '))
MEMBERS := $(CONTEXTS:%=random%) $(PRETRAINED:%=pretrained%)
TENTHS := $(PRETRAINED:%=tenth-random%) $(PRETRAINED:%=tenth-pretrained%)
RESULTS := $(patsubst %,$(OUT)/%.txt,$(MEMBERS) ensemble $(TENTHS))
threads = $${JOBS:+--jobs "$$JOBS"}

.PHONY: hybrid tenth
hybrid: $(patsubst %,$(OUT)/%.txt,$(MEMBERS) ensemble)
	@grep -H ^UAR $^

tenth: $(TENTHS:%=$(OUT)/%.txt)
	@grep -H ^UAR $^

$(OUT)/network.h5: $(OUT)/all.csv $(call settings,NETWORK_KIND)
	emo-featx $< --kind "$$NETWORK_KIND" -o $@

# Networks whose names start with $1, fine-tuned on the features $2, in the fold's folder $3.

define network_rules
$1aligner.h5: $2 $(call settings,BY NETWORK_STATES TOPOLOGY NETWORK_BACKGROUND MIXTURES PASSES)
	emo-hinit $$< --by "$$$$BY" --states "$$$$NETWORK_STATES" --topology "$$$$TOPOLOGY" --background "$$$$NETWORK_BACKGROUND" \
	| emo-herest - $$< --mixtures "$$$$MIXTURES" --passes "$$$$PASSES" $$(threads) -o $$@

$1pretrained%.h5: $1aligner.h5 $3/dbn%.h5 $3/valid.h5 $(call settings,TUNING)
	emo-finetune $$< $2 --valid $3/valid.h5 --dbn $3/dbn$$*.h5 $$$$DESCENT $$$$TUNING $$(threads) -o $$@

$1random%.h5: $1aligner.h5 $3/valid.h5 $(call settings,LAYERS DESCENT TUNING)
	emo-finetune $$< $2 --valid $3/valid.h5 --context $$* --layers "$$$$LAYERS" $$$$DESCENT $$$$TUNING $$(threads) -o $$@
endef

# Below, $1 is a fold's folder and $2 its number. Some training speakers are set apart to steer the rate.

define hybrid_rules
$1/fit.h5 $1/valid.h5: $(OUT)/network.h5 $(call settings,FOLDS VALID_SPEAKERS)
	@mkdir -p $1
	emo-select $$< --fold $2/"$$$$FOLDS" --invert \
	| emo-select - --sample-groups "$$$$VALID_SPEAKERS" $$(if $$(filter fit.h5,$$(@F)),--invert) -o $$@

$1/dbn%.h5: $1/fit.h5 $(call settings,LAYERS DESCENT)
	emo-rbmtrain $$< --context $$* --layers "$$$$LAYERS" $$$$DESCENT $$(threads) -o $$@

$1/tenth.h5: $1/fit.h5
	emo-select $$< --fold 0/10 -o $$@

$(call network_rules,$1/,$1/fit.h5,$1)

$(call network_rules,$1/tenth-,$1/tenth.h5,$1)

$(patsubst %,$1/%-scores.h5,$(MEMBERS) $(TENTHS)): $1/%-scores.h5: $1/%.h5
	emo-select $(OUT)/network.h5 --fold $2/"$$$$FOLDS" | emo-decode $$< - $$(threads) -o $$@

$1/ensemble-scores.h5: $(MEMBERS:%=$1/%-scores.h5) $(call settings,CONTEXTS PRETRAINED)
	emo-combine $$(filter %.h5,$$^) --method paper -o $$@

$(RESULTS): $(OUT)/%.txt: $1/%-scores.h5
endef

$(foreach fold,$(NUMBERS),$(eval $(call hybrid_rules,$(OUT)/fold$(fold),$(fold))))

$(RESULTS):
	emo-results $^ -o $@

include $(RECIPES)cremad/listeners.mk
