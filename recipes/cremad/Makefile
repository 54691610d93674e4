# GMM-HMMs on CREMA-D, in five folds of speakers. CORPUS=dir is the folder that holds AudioWAV.
# The target `hybrid` runs hybrids on the same folds: one from random weights for each of CONTEXTS, their
# ensemble, and a pre-trained one for each of PRETRAINED.

OUT = exp/cremad
TITLE = GMM-HMMs on CREMA-D
FOLDS = 5
BREAKDOWNS = level,text

NETWORK_KIND = MFCC_0_D_A
NETWORK_STATES = 1
NETWORK_BACKGROUND = none
CONTEXTS = 37 47 57
PRETRAINED = 37
LAYERS = 2x256
VALID_SPEAKERS = 8
DESCENT = --epoch-frames 250000 --weight-cost 0.00002
TUNING = --rate 0.1 --final-rate 0.02 --max-epochs 12
SETTINGS = CORPUS NETWORK_KIND NETWORK_STATES NETWORK_BACKGROUND CONTEXTS PRETRAINED LAYERS VALID_SPEAKERS DESCENT TUNING JOBS

ifndef CORPUS
$(error Pass CORPUS=dir, a copy of https://github.com/CheyneyComputerScience/CREMA-D with its audio)
endif

include $(dir $(lastword $(MAKEFILE_LIST)))../gmm-folds.mk

$(OUT)/all.csv: $(call settings,CORPUS) $(call changes_in,$(CORPUS),$(OUT)/all.csv)
	emo-prep cremad "$$CORPUS" -o $@

$(foreach name,CONTEXTS PRETRAINED,$(call check_name,$(name),' '))
MEMBERS := $(CONTEXTS:%=random%) $(PRETRAINED:%=pretrained%)
threads = $${JOBS:+--jobs "$$JOBS"}

.PHONY: hybrid
hybrid: $(patsubst %,$(OUT)/%.txt,$(MEMBERS) ensemble)
	@grep -H ^UAR $^

$(OUT)/network.h5: $(OUT)/all.csv $(call settings,NETWORK_KIND)
	emo-featx $< --kind "$$NETWORK_KIND" -o $@

# Below, $1 is a fold's folder and $2 its number. Some training speakers are set apart to steer the rate.

define hybrid_rules
$1/fit.h5 $1/valid.h5: $(OUT)/network.h5 $(call settings,FOLDS VALID_SPEAKERS)
	@mkdir -p $1
	emo-select $$< --fold $2/"$$$$FOLDS" --invert \
	| emo-select - --sample-groups "$$$$VALID_SPEAKERS" $$(if $$(filter fit.h5,$$(@F)),--invert) -o $$@

$1/aligner.h5: $1/fit.h5 $(call settings,BY NETWORK_STATES TOPOLOGY NETWORK_BACKGROUND MIXTURES PASSES)
	emo-hinit $$< --by "$$$$BY" --states "$$$$NETWORK_STATES" --topology "$$$$TOPOLOGY" --background "$$$$NETWORK_BACKGROUND" \
	| emo-herest - $$< --mixtures "$$$$MIXTURES" --passes "$$$$PASSES" $$(threads) -o $$@

$1/dbn%.h5: $1/fit.h5 $(call settings,LAYERS DESCENT)
	emo-rbmtrain $$< --context $$* --layers "$$$$LAYERS" $$$$DESCENT $$(threads) -o $$@

$1/pretrained%.h5: $1/aligner.h5 $1/dbn%.h5 $1/valid.h5 $(call settings,TUNING)
	emo-finetune $$< $1/fit.h5 --valid $1/valid.h5 --dbn $1/dbn$$*.h5 $$$$DESCENT $$$$TUNING $$(threads) -o $$@

$1/random%.h5: $1/aligner.h5 $1/valid.h5 $(call settings,LAYERS DESCENT TUNING)
	emo-finetune $$< $1/fit.h5 --valid $1/valid.h5 --context $$* --layers "$$$$LAYERS" $$$$DESCENT $$$$TUNING $$(threads) -o $$@

$(MEMBERS:%=$1/%-scores.h5): $1/%-scores.h5: $1/%.h5
	emo-select $(OUT)/network.h5 --fold $2/"$$$$FOLDS" | emo-decode $$< - $$(threads) -o $$@

$1/ensemble-scores.h5: $(CONTEXTS:%=$1/random%-scores.h5) $(call settings,CONTEXTS)
	emo-combine $$(filter %.h5,$$^) --method paper -o $$@

$(patsubst %,$(OUT)/%.txt,$(MEMBERS) ensemble): $(OUT)/%.txt: $1/%-scores.h5
endef

$(foreach fold,$(NUMBERS),$(eval $(call hybrid_rules,$(OUT)/fold$(fold),$(fold))))

$(patsubst %,$(OUT)/%.txt,$(MEMBERS) ensemble):
	emo-results $^ -o $@
