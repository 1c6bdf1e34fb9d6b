#include "pipeline/profile/shares.h"

#include "instrumentation/json_values.h"
#include "instrumentation/text.h"

#include <inttypes.h>

json_t *shares_describe(BackendSet *set) {
    json_t *shares = json_array();
    for (int i = 0; i < backend_set_count(set); i++) {
        const Backend *backend = backend_set_at(set, i);
        const int ordinal = backend->info.ordinal;
        json_t *share = json_pack("{s:s}", "backend", backend->info.name);
        value_set(&share, "device", value_text(backend->info.device));
        value_set(&share, "gpu", ordinal >= 0 ? json_integer(ordinal) : json_null());
        value_set(&share, "frames", json_integer((json_int_t)backend->ledger->frames));
        value_set(&share, "failed", json_boolean(backend_has_failed(backend)));
        value_append(&shares, share);
    }
    return shares;
}

bool shares_print(BackendSet *set, Buffer *table, Error *error) {
    const int count = backend_set_count(set);
    if (count == 1)
        return true;
    double all = 0;
    for (int i = 0; i < count; i++)
        all += (double)backend_set_at(set, i)->ledger->frames;
    Text text = {0};
    text_print(&text, "\n%-23s %10s %6s\n", "Who did how much", "frames", "share");
    for (int i = 0; i < count; i++) {
        const Backend *backend = backend_set_at(set, i);
        if (backend->info.ordinal >= 0)
            text_print(&text, "  GPU %-17d", backend->info.ordinal);
        else
            text_print(&text, "  %-21s", "CPU");
        text_print(&text, " %10" PRIu64 " %6s  %s%s\n", backend->ledger->frames,
                   phrase_percent((double)backend->ledger->frames / all).text, backend->info.device,
                   backend_has_failed(backend) ? ", until it failed" : "");
    }
    return text_finish(&text, table, error);
}
