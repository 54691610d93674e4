# The hybrid DBN-HMMs of Le and Mower Provost (2013): a grid of HMM sizes by context windows, and its ensembles.
# CORPUS=dir is FAU Aibo as distributed; MANIFEST=file is any other corpus. docs/recipes.md has the settings.

OUT = exp/aibo
SIZE = quick
DEVICE = auto

# The data. BY lists the tasks. The test set is fold FOLD of the speakers, or else what TEST matches. With neither,
# it is the rows with split=test, or fold 0/5 if there is no such column.
BY := $(if $(value MANIFEST),emotion,emotion emotion2)
WHERE =
TEST =
FOLD =
# Without a number, every fifth training speaker, or one if there are fewer than five.
VALID_SPEAKERS := $(if $(value MANIFEST),,6)
SEED = 0

# The grid. KIND is the networks' input; the GMM-HMMs that align it always read MFCC_E_D_A.
STATES = 1 3 5
CONTEXTS = 7 11 17 27 37 47 57 67 77
KIND = MFCC_E_D_A
TOPOLOGY = left-to-right
BACKGROUND = optional
MIXTURES = 16
PASSES = 5

ifeq ($(SIZE),paper)
LAYERS = 5x1024
GAUSSIAN_EPOCHS = 225
GAUSSIAN_RATE = 0.0001
EPOCHS = 75
RATE = 0.001
EPOCH_FRAMES = 0
PROCEDURE = paper
TUNING_RATE = 0.01
FINAL_RATE = 0.0001
WEIGHT_COST = 0.0002
AVERAGE = 1
else ifeq ($(SIZE),quick)
LAYERS = 2x256
GAUSSIAN_EPOCHS = 3
GAUSSIAN_RATE = 0.002
EPOCHS = 2
RATE = 0.02
EPOCH_FRAMES = 250000
PROCEDURE = default
TUNING_RATE = 0.3
FINAL_RATE = 0.03
WEIGHT_COST = 0.00002
AVERAGE = 16
else
$(error SIZE is quick or paper)
endif
BATCH = 128
MOMENTUM = 0.9
MAX_EPOCHS = 30

ifeq ($(value CORPUS)$(value MANIFEST),)
$(error Pass CORPUS=dir for FAU Aibo, or MANIFEST=file for another corpus)
endif

DESCENT := BATCH MOMENTUM WEIGHT_COST EPOCH_FRAMES SEED
SETTINGS = CORPUS MANIFEST WHERE TEST FOLD VALID_SPEAKERS KIND TOPOLOGY BACKGROUND MIXTURES PASSES BY STATES CONTEXTS DEVICE JOBS \
	LAYERS GAUSSIAN_EPOCHS GAUSSIAN_RATE EPOCHS RATE PROCEDURE TUNING_RATE FINAL_RATE MAX_EPOCHS AVERAGE $(DESCENT)

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk
$(foreach name,BY STATES CONTEXTS,$(call check_name,$(name),' '))

threads = $${JOBS:+--jobs "$$JOBS"}
descent = --batch "$$BATCH" --momentum "$$MOMENTUM" --weight-cost "$$WEIGHT_COST" --epoch-frames "$$EPOCH_FRAMES" \
	--seed "$$SEED" --device "$$DEVICE" $(threads)
schedule = --layers "$$LAYERS" --gaussian-epochs "$$GAUSSIAN_EPOCHS" --epochs "$$EPOCHS"
has_split = $(filter split,$(shell head -n 1 $(OUT)/all.csv 2>/dev/null | tr ',\r' '  '))
usual_test = $(if $(has_split),--where split=test,--fold 0/5)
test_speakers = $(if $(FOLD),--fold "$$FOLD",$(if $(value TEST),--where "$$TEST",$(usual_test)))
has_five_to_train = emo-select -q $(OUT)/all.csv $(test_speakers) --invert | emo-select - --fold 0/5 &>/dev/null
usual_valid = $$($(has_five_to_train) && echo --fold 0/5 || echo --sample-groups 1 --seed "$$SEED")
valid_speakers = $(if $(VALID_SPEAKERS),--sample-groups "$$VALID_SPEAKERS" --seed "$$SEED",$(usual_valid))

all: $(BY:%=$(OUT)/%/results.txt) | estimate
	@cat $^
	@echo; echo "The reports are $(BY:%=$(OUT)/%/report.html)"

.PHONY: estimate
estimate: $(OUT)/train.csv
	@emo-estimate -q $< --kind "$$KIND" --contexts "$$(echo $(CONTEXTS) | tr ' ' ,)" $(schedule) --device "$$DEVICE" \
	--systems $(words $(foreach task,$(BY),$(STATES))) --max-epochs "$$MAX_EPOCHS" --epoch-frames "$$EPOCH_FRAMES" $(threads)

# Three sets of speakers.

$(OUT)/all.csv: $(call settings,CORPUS MANIFEST WHERE) $(call changes_in,$(or $(MANIFEST),$(CORPUS)),$(OUT)/all.csv)
	$(if $(MANIFEST),emo-select "$$MANIFEST",emo-prep aibo "$$CORPUS" | emo-select -) --where "$${WHERE:-id!=}" -o $@

$(OUT)/test.csv: $(OUT)/all.csv $(call settings,TEST FOLD)
	emo-select $< $(test_speakers) -o $@

$(OUT)/train.csv $(OUT)/valid.csv: $(OUT)/all.csv $(call settings,TEST FOLD VALID_SPEAKERS SEED)
	emo-select $< $(test_speakers) --invert \
	| emo-select - $(valid_speakers) $(if $(filter train.csv,$(@F)),--invert) -o $@

# Features, normalised by speaker; the test set also as a whole, as in the challenge.

$(OUT)/mfcc.h5: $(OUT)/train.csv | estimate
	emo-featx $< $(threads) | emo-norm - --by speaker -o $@

$(OUT)/train.h5 $(OUT)/valid.h5: $(OUT)/%.h5: $(OUT)/%.csv $(call settings,KIND) | estimate
	emo-featx $< --kind "$$KIND" $(threads) | emo-norm - --by speaker -o $@

$(OUT)/test-%.h5: $(OUT)/test.csv $(call settings,KIND) | estimate
	emo-featx $< --kind "$$KIND" $(threads) | emo-norm - --by $* -o $@

# One pre-training for each context serves every task and HMM size.

$(OUT)/dbn%.h5: $(OUT)/train.h5 $(call settings,LAYERS GAUSSIAN_EPOCHS GAUSSIAN_RATE EPOCHS RATE $(DESCENT))
	emo-rbmtrain $< --context $* $(schedule) --gaussian-rate "$$GAUSSIAN_RATE" --rate "$$RATE" $(descent) -o $@

# Below, $1 is the task's folder, $2 the number of states and $3 the test normalisation.

define hmm_rules
$1/hmm$2.h5: $(OUT)/mfcc.h5 $(call settings,TOPOLOGY BACKGROUND MIXTURES PASSES SEED)
	@mkdir -p $1/set $1/speaker
	emo-hinit $$< --by $(notdir $1) --states $2 --topology "$$$$TOPOLOGY" --background "$$$$BACKGROUND" --seed "$$$$SEED" \
	| emo-herest - $$< --mixtures "$$$$MIXTURES" --passes "$$$$PASSES" $$(threads) -o $$@

$1/alignment$2.h5: $1/hmm$2.h5
	emo-align $$< $(OUT)/mfcc.h5 -o $$@

$1/hybrid$2-%.h5: $(OUT)/dbn%.h5 $1/alignment$2.h5 $(OUT)/valid.h5 $(call settings,PROCEDURE TUNING_RATE FINAL_RATE MAX_EPOCHS AVERAGE)
	emo-finetune $1/hmm$2.h5 $(OUT)/train.h5 --dbn $$< --alignment $1/alignment$2.h5 --valid $(OUT)/valid.h5 \
	--procedure "$$$$PROCEDURE" --rate "$$$$TUNING_RATE" --final-rate "$$$$FINAL_RATE" --max-epochs "$$$$MAX_EPOCHS" \
	--average "$$$$AVERAGE" $$(descent) -o $$@
endef

define score_rules
$1/$3/gmm$2.h5: $1/hmm$2.h5 $(OUT)/test.csv
	emo-featx $(OUT)/test.csv | emo-norm - --by $3 | emo-decode $$< - -o $$@

$(CONTEXTS:%=$1/$3/states$2-context%.h5): $1/$3/states$2-context%.h5: $1/hybrid$2-%.h5 $(OUT)/test-$3.h5
	emo-decode $$^ --valid $(OUT)/valid.h5 --device "$$$$DEVICE" $$(threads) -o $$@

$1/$3/states$2.h5: $(CONTEXTS:%=$1/$3/states$2-context%.h5) $(call settings,CONTEXTS)
	emo-combine $$(filter %.h5,$$^) --method paper -o $$@

$1/results.txt: $1/$3/gmm$2.h5 $(CONTEXTS:%=$1/$3/states$2-context%.h5) $1/$3/states$2.h5 $(CONTEXTS:%=$1/$3/context%.h5)
endef

define scheme_b_rule
$(CONTEXTS:%=$1/$3/context%.h5): $1/$3/context%.h5: $(foreach n,$(STATES),$1/$3/states$n-context%.h5) $(call settings,STATES)
	emo-combine $$(filter %.h5,$$^) --method paper -o $$@
endef

$(foreach task,$(BY:%=$(OUT)/%),\
	$(foreach n,$(STATES),$(eval $(call hmm_rules,$(task),$n)))\
	$(foreach norm,set speaker,\
		$(eval $(call scheme_b_rule,$(task),,$(norm)))\
		$(foreach n,$(STATES),$(eval $(call score_rules,$(task),$n,$(norm))))))

$(BY:%=$(OUT)/%/results.txt):
	emo-report aibo $^ --html $(@D)/report.html -o $@
