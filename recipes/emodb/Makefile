# GMM-HMMs on EmoDB, leaving out one speaker at a time. Without CORPUS=dir, it downloads the corpus.

OUT = exp/emodb
CORPUS = $(OUT)/corpus
URL = http://emodb.bilderbar.info/download/download.zip
TITLE = GMM-HMMs on EmoDB
FOLDS = 10
BREAKDOWNS = gender,speaker
SETTINGS = CORPUS URL

include $(dir $(lastword $(MAKEFILE_LIST)))../gmm-folds.mk

ifeq ($(CORPUS),$(OUT)/corpus)
$(OUT)/all.csv: $(OUT)/corpus
endif

$(OUT)/all.csv: $(call settings,CORPUS) $(call changes_in,$(CORPUS),$(OUT)/all.csv)
	emo-prep emodb "$$CORPUS" -o $@

$(OUT)/emodb.zip: $(call settings,URL)
	python3 -c 'import socket, sys, urllib.request; socket.setdefaulttimeout(60); sys.tracebacklimit = 0; \
	urllib.request.urlretrieve(*sys.argv[1:])' "$$URL" $@.partial \
	|| { echo "Cannot download EmoDB. Get it some other way, and pass CORPUS=dir." >&2; exit 1; }
	mv $@.partial $@

$(OUT)/corpus: $(OUT)/emodb.zip
	rm -rf $@ $@.partial
	python3 -m zipfile -e $< $@.partial
	mv $@.partial $@
