# The warnings for Ramie's own targets. They are private, so a consumer never inherits them.
function(ramie_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${RAMIE_WERROR}>:-Werror>)
endfunction()
