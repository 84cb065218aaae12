# Writes OUTPUT: a C table SYMBOL of the FILES, named by their paths below ROOT.
set(text "#include \"common/embedded.h\"\nconst struct embedded_file ${SYMBOL}[] = {\n")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND text "{\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}{0, 0}};\n")
