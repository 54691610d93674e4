# Shahin's speaker identification in emotional speech: every system and experiment, and emotk's default system.
# Pass MANIFEST=file, or CORPUS=dir with a PATTERN. docs/recipes.md has the settings.

OUT = exp/csd
PATTERN = {gender}/{speaker}/{emotion}_{text}_{take}.wav
WHERE =
SECOND =
SECOND_WHERE =
LISTENERS =

STATES = 9
MIXTURES = 4
PASSES = 4
ALPHA = 0.5
UNIVERSAL_MIXTURES = 64
KIND_WITH_PITCH = FBANK+PITCH:filters=96,window=40,shift=20

ifeq ($(value CORPUS)$(value MANIFEST),)
$(error Pass MANIFEST=file with speaker, gender, emotion and text; or CORPUS=dir and PATTERN='$(PATTERN)')
endif

SETTINGS = CORPUS MANIFEST PATTERN WHERE SECOND SECOND_WHERE LISTENERS STATES MIXTURES PASSES ALPHA \
	UNIVERSAL_MIXTURES KIND_WITH_PITCH

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

PAPER := approach1 approach2 experiment1 experiment2 experiment3
DEFAULT := default no-gender no-emotion no-labels prosody
ROUTED := sweep right wrong-emotion wrong-gender wrong
SCORES := $(patsubst %,$(OUT)/scores/%.h5,$(PAPER) $(DEFAULT) $(ROUTED) $(if $(SECOND),second second-sweep)) \
	$(if $(LISTENERS),$(OUT)/scores/listeners.csv)

options-approach1 = --stages emotion+speaker
options-experiment1 = --stages gender,speaker
options-experiment2 = --stages emotion,speaker
options-experiment3 = --stages speaker
options-no-gender = --stages emotion,speaker
options-no-emotion = --stages gender,speaker
options-no-labels = --stages speaker
options-prosody = --kind "$$KIND_WITH_PITCH"
options-sweep = --alpha sweep
options-second-sweep = --alpha sweep
options-right = --force gender=right,emotion=right
options-wrong-emotion = --force gender=right,emotion=wrong
options-wrong-gender = --force gender=wrong,emotion=right
options-wrong = --force gender=wrong,emotion=wrong

models = $(1:%=$(OUT)/models/%.h5)
scores = $(1:%=$(OUT)/scores/%.h5)

all: $(OUT)/results.txt
	@cat $<
	@echo; echo "The report is $(OUT)/report.html"

# The first half of the sentences train, and the rest test.

$(OUT)/first.csv: $(call settings,CORPUS MANIFEST PATTERN WHERE) $(call changes_in,$(or $(MANIFEST),$(CORPUS)),$(OUT)/first.csv)
	$(if $(MANIFEST),emo-select "$$MANIFEST",emo-prep pattern "$$CORPUS" --pattern "$$PATTERN" | emo-select -) \
	--where "$${WHERE:-id!=}" -o $@

$(OUT)/second.csv: $(call settings,SECOND SECOND_WHERE) $(call changes_in,$(SECOND),$(OUT)/second.csv)
	emo-select "$$SECOND" --where "$${SECOND_WHERE:-id!=}" -o $@

$(OUT)/%-train.csv: $(OUT)/%.csv
	@mkdir -p $(OUT)/models $(OUT)/scores
	emo-select $< --group text --block 0/2 -o $@

$(OUT)/%-test.csv: $(OUT)/%.csv
	emo-select $< --group text --block 1/2 -o $@

$(call models,$(PAPER)): $(OUT)/first-train.csv
$(call models,second): $(OUT)/second-train.csv
$(call models,$(PAPER) second): $(OUT)/models/%.h5: $(call settings,STATES MIXTURES PASSES ALPHA)
	spk-cascade train $(filter %.csv,$^) --system paper $(options-$*) \
	--states "$$STATES" --mixtures "$$MIXTURES" --passes "$$PASSES" --alpha "$$ALPHA" -o $@

$(call models,prosody): $(call settings,KIND_WITH_PITCH)
$(call models,$(DEFAULT)): $(OUT)/models/%.h5: $(OUT)/first-train.csv $(call settings,UNIVERSAL_MIXTURES PASSES)
	spk-cascade train $< $(options-$*) --mixtures "$$UNIVERSAL_MIXTURES" --passes "$$PASSES" -o $@

$(call scores,$(PAPER) $(DEFAULT)): $(OUT)/scores/%.h5: $(OUT)/models/%.h5 $(OUT)/first-test.csv
	spk-cascade identify $^ -o $@

$(call scores,$(ROUTED)): $(OUT)/scores/%.h5: $(call models,approach2) $(OUT)/first-test.csv
	spk-cascade identify $^ $(options-$*) -o $@

$(call scores,second second-sweep): $(OUT)/scores/%.h5: $(call models,second) $(OUT)/second-test.csv
	spk-cascade identify $^ $(options-$*) -o $@

$(OUT)/scores/listeners.csv: $(call settings,LISTENERS) $(call changes_in,$(LISTENERS),$(OUT)/scores/listeners.csv)
	@mkdir -p $(@D)
	cp -- "$$LISTENERS" $@

$(OUT)/results.txt: $(SCORES) $(call settings,SECOND LISTENERS)
	emo-report csd $(SCORES) --html $(OUT)/report.html -o $@
