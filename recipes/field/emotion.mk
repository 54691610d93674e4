# Emotion in the field: emo-train with and without augmentation, with an encoder, and beside openSMILE.
# Features are made once, and shared by the folds and the systems. A model is the same as one trained from the audio.

EMOTION_SYSTEMS := default augment-0
VOICE := --kind VOICE:preparation=1

# The folds of emo-xval, and the copies that emo-train makes of so many recordings.
folds_cremad := 5
folds_emodb := 10
folds_emovo := 6
folds_ased := 5
copies = $(if $(filter cremad,$1),2,4)

# Below, $1 is a corpus.
define emotion_rules
$(OUT)/$1/voice/%.h5: $(OUT)/$1/%.csv
	@mkdir -p $$(@D)
	emo-featx $$< $(VOICE) -o $$@

$(OUT)/$1/training/default.h5: COPIES := $(call copies,$1)
$(OUT)/$1/training/augment-0.h5: COPIES := 0
$(EMOTION_SYSTEMS:%=$(OUT)/$1/training/%.h5): $(OUT)/$1/clean.csv
	@mkdir -p $$(@D)
	emo-featx $$< $(VOICE) --augment $$(COPIES) -o $$@

$(foreach name,$(CONDITIONS),$(OUT)/$1/emotion/%/$(name).csv): $(OUT)/$1/training/%.h5 $(CONDITIONS:%=$(OUT)/$1/voice/%.h5)
	"$$$$PYTHON" $(HERE)emotion.py $$< $$(@D) $$(filter-out $$<,$$^) --folds $(folds_$1)
endef

$(foreach name,clean $(HARD),$(OUT)/%/peer/opensmile/$(name).csv): $(foreach name,clean $(HARD),$(OUT)/%/$(name).csv)
	"$$PYTHON" $(HERE)opensmile_svm.py $< $(@D) $^ --folds $(folds_$*)

$(foreach name,clean $(HARD),$(OUT)/%/pretrained/encoder/$(name).csv): $(foreach name,clean $(HARD),$(OUT)/%/$(name).csv) $(call settings,ENCODER)
	"$$PYTHON" $(HERE)encoder.py "$$ENCODER" $(@D) $(filter %.csv,$^) --folds $(folds_$*)

$(foreach corpus,$(CORPORA),$(eval $(call emotion_rules,$(corpus))))

$(OUT)/emotion.md: $(call predictions,emotion,$(EMOTION_SYSTEMS))
$(OUT)/encoder.md: $(foreach corpus,$(CORPORA),$(patsubst %,$(OUT)/$(corpus)/pretrained/encoder/%.csv,clean $(HARD)))
$(OUT)/opensmile.md: $(foreach corpus,$(CORPORA),$(patsubst %,$(OUT)/$(corpus)/peer/opensmile/%.csv,clean $(HARD)))
$(OUT)/emotion.md $(OUT)/encoder.md $(OUT)/opensmile.md:
	"$$PYTHON" $(HERE)table.py uar $^ | tee $@

.PHONY: emotion encoder opensmile
emotion encoder opensmile: %: $(OUT)/%.md
all: emotion
