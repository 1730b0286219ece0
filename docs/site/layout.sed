# Edits Doxygen's default layout, which must be given whole.

# A page opens with its full description.
/<detaileddescription /d
s|<briefdescription .*|<briefdescription visible="no"/><detaileddescription visible="yes" title="Description"/>|

# The navigation has the manual, the reference by topic, and two alphabetical indices.
/<navindex>/,/<\/navindex>/c\
<navindex>\
<tab type="mainpage" visible="no" title=""/>\
<tab type="pages" visible="yes" title="Manual" intro=""/>\
<tab type="topics" visible="yes" title="Reference" intro="The public API, by topic and then by header."/>\
<tab type="classindex" visible="yes" title="Index of classes"/>\
<tab type="namespacemembers" visible="yes" title="Index of other names" intro="Each name links to its description."/>\
</navindex>
