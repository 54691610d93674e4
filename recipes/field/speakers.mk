# Speakers. The first half of each corpus's sorted texts train, and the rest test.
# `speakers` needs only emotk; `speaker-peer` adds Resemblyzer; `strangers` tries --false-accept.

SPEAKER_SYSTEMS := default augment-0
speaker-options-augment-0 = --augment 0

define speaker_rules
$(OUT)/$1/speakers/train.csv: $(OUT)/$1/clean.csv
	@mkdir -p $$(@D)
	emo-select $$< --group text --block 0/2 -o $$@

$(OUT)/$1/speakers/test-%.csv: $(OUT)/$1/%.csv
	@mkdir -p $$(@D)
	emo-select $$< --group text --block 1/2 -o $$@

$(OUT)/$1/speakers/%.h5: $(OUT)/$1/speakers/train.csv
	spk-cascade train $$< $$(speaker-options-$$*) -o $$@

$(OUT)/$1/speakers/resemblyzer.npz: $(OUT)/$1/speakers/train.csv
	"$$$$PYTHON" $(HERE)resemblyzer_peer.py train $$< $$@

$(OUT)/$1/speakers/resemblyzer/%.csv: $(OUT)/$1/speakers/resemblyzer.npz $(OUT)/$1/speakers/test-%.csv \
		$(call settings,PEER_CLIPS)
	@mkdir -p $$(@D)
	"$$$$PYTHON" $(HERE)resemblyzer_peer.py identify $$(wordlist 1,2,$$^) $$@ --clips "$$$$PEER_CLIPS"

$(OUT)/$1/strangers-%.md: $(OUT)/$1/speakers/train.csv $(OUT)/$1/speakers/test-clean.csv $(call settings,SETS)
	"$$$$PYTHON" $(HERE)strangers.py $$(wordlist 1,2,$$^) --enrolled $$* --sets "$$$$SETS" > $$@
endef

# $1 is a corpus and $2 a system.
define identification_rule
$(OUT)/$1/speakers/$2/%.csv: $(OUT)/$1/speakers/$2.h5 $(OUT)/$1/speakers/test-%.csv
	@mkdir -p $$(@D)
	spk-cascade identify $$^ -o $$@
endef

$(foreach corpus,$(CORPORA),$(eval $(call speaker_rules,$(corpus))))
$(foreach corpus,$(CORPORA),$(foreach system,$(SPEAKER_SYSTEMS),$(eval $(call identification_rule,$(corpus),$(system)))))

$(OUT)/speakers.md: $(call predictions,speakers,$(SPEAKER_SYSTEMS))
$(OUT)/speaker-peer.md: $(call predictions,speakers,resemblyzer)
$(OUT)/speakers.md $(OUT)/speaker-peer.md: $(call settings,EMOVO ASED HARD HARMLESS)
	"$$PYTHON" $(HERE)table.py accuracy $(filter %.csv,$^) > $@

.PHONY: speakers speaker-peer strangers
speakers speaker-peer: %: $(OUT)/%.md
	@cat $<

strangers: $(OUT)/emodb/strangers-4.md $(OUT)/emodb/strangers-6.md
	@cat $^

all: speakers
